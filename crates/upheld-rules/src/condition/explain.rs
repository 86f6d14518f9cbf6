//! Words for what an evaluation read, and for why it failed.

use upheld_model::limits;
use upheld_model::text::safe;

use super::Failure;
use super::evaluate::{Evaluated, Evaluation, Locals, local};
use super::meter::Fault;
use super::term::Term;
use super::tree::{Node, Op};
use crate::choose::Doubt;

/// About what wording a failure costs, beside a plain step. `all` and `exists` may go on past any number of them.
const FAILURE_STEPS: usize = 16;

/// Distinct statements, in the order read, up to one more than is shown.
#[derive(Clone, Default)]
pub(super) struct Reads(Vec<String>);

impl<'a> Evaluation<'a> {
    pub(super) fn explain(mut self, root: &'a Node) -> String {
        self.reads = Some(Reads::default());
        // A failure has its own message, and what was read before it still stands.
        let _ = self.value(root, None);
        let Reads(mut reads) = self.reads.unwrap_or_default();
        if let Some(extra) = reads.get_mut(limits::READS_LISTED) {
            *extra = "and more".into();
        }
        reads.join(", ")
    }

    fn quietly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let reads = self.reads.take();
        let result = work(self);
        self.reads = reads;
        result
    }

    fn state(&mut self, statement: impl FnOnce(&mut Self) -> Option<String>) {
        if self.reads.as_ref().is_some_and(|reads| reads.0.len() <= limits::READS_LISTED)
            && let Some(statement) = self.quietly(statement)
            && let Some(Reads(reads)) = self.reads.as_mut().filter(|reads| !reads.0.contains(&statement))
        {
            reads.push(statement);
        }
    }

    pub(super) fn note(&mut self, node: &'a Node, locals: Locals<'_, 'a>, term: &Term) {
        self.state(|this| Some(format!("{} is {term}", this.name(node, locals))));
    }

    /// The value that a macro takes apart. Its parts are noted when they are read.
    pub(super) fn source(&mut self, node: &'a Node, locals: Locals<'_, 'a>) -> Evaluated<'a> {
        if node.is_place() { self.quietly(|this| this.compute(node, locals)) } else { self.value(node, locals) }
    }

    /// A total or a count says more than the items behind it, so it is noted in their place.
    pub(super) fn noted_value(&mut self, node: &'a Node, locals: Locals<'_, 'a>) -> Evaluated<'a> {
        let is_summary = matches!(node.op, Op::Call(function) if matches!(function.name, "size" | "sum"));
        if !(node.is_place() || is_summary || matches!(node.op, Op::Has)) {
            let term = self.compute(node, locals)?;
            if let (Op::In, [item, container]) = (&node.op, &*node.operands) {
                self.state(|this| {
                    let Ok(Term::Records(_)) = this.compute(container, locals) else { return None };
                    let verb = if term.as_bool()? { "is" } else { "is not" };
                    Some(format!("{} {verb} in {}", this.compute(item, locals).ok()?, this.name(container, locals)))
                });
            }
            return Ok(term);
        }
        let term = self.quietly(|this| this.compute(node, locals))?;
        match (&node.op, &term) {
            (Op::Has, _) => self.state(|this| {
                Some(format!("{} is {}", this.name(node, locals), if term.as_bool()? { "present" } else { "absent" }))
            }),
            (_, Term::Records(_)) => {}
            _ => self.note(node, locals, &term),
        }
        Ok(term)
    }

    fn written(&self, node: &Node) -> String {
        let words = self.text.get(node.span.clone()).unwrap_or_default().split_ascii_whitespace();
        let mut line = String::new();
        for word in words.take(limits::SHOWN_CHARS) {
            line.push_str(if line.is_empty() { "" } else { " " });
            line.extend(word.chars().take(limits::SHOWN_CHARS + 1));
        }
        safe(&line).into_owned()
    }

    /// The node as written, but with its keys evaluated and its locals traced to their source.
    fn name(&mut self, node: &'a Node, locals: Locals<'_, 'a>) -> String {
        match (&node.op, &*node.operands) {
            (Op::Variable(name), _) => safe(name).into_owned(),
            (Op::Local(depth), _) => match local(locals, *depth).and_then(|local| local.origin.as_ref()) {
                Some(origin) if origin.node.is_place() => {
                    self.name(origin.node, origin.locals) + &origin.key.map(step).unwrap_or_default()
                }
                _ => self.written(node),
            },
            (Op::Index | Op::Has, [container, key]) => match self.compute(key, locals) {
                Ok(term) if key.constant().is_some() => self.name(container, locals) + &step(&term),
                Ok(term) => format!("{}[{term}]", self.name(container, locals)),
                Err(_) => self.written(node),
            },
            (Op::Call(function), [list]) if function.name == "size" && list.is_place() => {
                format!("size({})", self.name(list, locals))
            }
            _ => self.written(node),
        }
    }

    fn worded(&mut self, why: String, is_missing_field: bool) -> Failure {
        self.meter.spend(FAILURE_STEPS).err().unwrap_or_else(|| Failure { why: Doubt::from(why), is_missing_field })
    }

    #[cold]
    pub(super) fn missing(&mut self, from: &'a Node, locals: Locals<'_, 'a>, container: &Term, key: &Term) -> Failure {
        let name = self.quietly(|this| this.name(from, locals));
        let why = match container {
            Term::Records(records) if records.is_map() || key.as_number().is_some() => {
                format!("{name} has no record {key}")
            }
            _ if container.is_map() => format!("{name} has no field {key}"),
            _ if container.is_list() && key.as_number().is_some() => format!("{name} has no item {key}"),
            _ => format!("{name} is {}, so it has no field {key}", container.kind()),
        };
        self.worded(why, true)
    }

    #[cold]
    pub(super) fn not_boolean(&mut self, node: &'a Node, locals: Locals<'_, 'a>, term: &Term) -> Failure {
        let name = self.quietly(|this| this.name(node, locals));
        self.worded(format!("{name} is {term}, not true or false"), false)
    }

    #[cold]
    pub(super) fn failure(&mut self, node: &Node, fault: Fault, operands: &[Term]) -> Failure {
        let reason = match fault {
            Fault::Failure(failure) => return failure,
            Fault::Reason(reason) => format!(": {reason}"),
            Fault::Types => {
                let kinds = operands.iter().take(limits::READS_LISTED).map(|term| match term.as_data() {
                    Some(value) if value.is_null() => term.kind(),
                    _ => format!("{} ({term})", term.kind()),
                });
                format!(" on {}", kinds.collect::<Vec<_>>().join(" and "))
            }
        };
        self.worded(format!("cannot evaluate `{}`{reason}", self.written(node)), false)
    }
}

/// `.name` or `[key]`.
fn step(key: &Term) -> String {
    let is_name = |name: &str| {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    match key.as_text() {
        Some(name) if name.len() <= limits::SHOWN_CHARS && is_name(name) => format!(".{name}"),
        _ => format!("[{key}]"),
    }
}
