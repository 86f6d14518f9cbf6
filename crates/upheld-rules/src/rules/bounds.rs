use std::fmt;

use upheld_model::Diagnostic;

use crate::compile::Compiler;

/// The least and the most that a count may be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub(crate) least: Option<usize>,
    pub(crate) most: Option<usize>,
}

impl Bounds {
    pub(crate) fn new(compiler: &Compiler<'_>) -> Result<Self, Diagnostic> {
        let name = compiler.statement.kind().name;
        match ["equals", "at_least", "at_most"].map(|param| compiler.count(param)) {
            [None, None, None] => Err(compiler.invalid("at_most", format!("`{name}` needs `at_most` or `at_least`"))),
            [None, Some(least), Some(most)] if least > most => {
                Err(compiler.invalid("at_least", format!("`at_least` is {least}, which is above `at_most`")))
            }
            [None, least, most] => Ok(Self { least, most }),
            [exactly, None, None] => Ok(Self { least: exactly, most: exactly }),
            _ => Err(compiler.invalid("equals", "`equals` cannot stand beside `at_most` or `at_least`")),
        }
    }
}

/// Such as `min 1, max 2`.
impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [self.least.map(|least| format!("min {least}")), self.most.map(|most| format!("max {most}"))];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
