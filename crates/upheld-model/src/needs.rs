use crate::NameSet;

/// The parts of a run that a contract reads. A reader skips the rest, which is where its speed comes from.
///
/// Tool names, outcomes, agents, turns, times, usage and gaps are always read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// The tools whose arguments are read.
    pub args: NameSet,
    /// The tools whose results are read.
    pub results: NameSet,
    /// Whether a parsed result keeps the text that it was parsed from.
    pub result_text: bool,
    /// User and assistant messages, and the text beside a turn's calls.
    pub messages: bool,
    /// The model calls, retrievals and agent calls that are read, as steps.
    pub steps: NameSet,
    /// The final output.
    pub output: bool,
}

impl Needs {
    pub fn everything() -> Self {
        let [args, results, steps] = [(); 3].map(|()| NameSet::everything());
        Self { args, results, result_text: true, messages: true, steps, output: true }
    }

    /// Asks for what `other` asks for, too.
    pub fn absorb(&mut self, other: Self) {
        self.args.extend(other.args.patterns().iter().cloned());
        self.results.extend(other.results.patterns().iter().cloned());
        self.result_text |= other.result_text;
        self.messages |= other.messages;
        self.steps.extend(other.steps.patterns().iter().cloned());
        self.output |= other.output;
    }
}
