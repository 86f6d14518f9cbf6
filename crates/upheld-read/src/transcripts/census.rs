//! Counts the calls of a very long list before it is read, so that a run past the limit is refused in little memory.

use upheld_model::json::{Cursor, JsonError, JsonErrorKind, Kind};
use upheld_model::{Needs, limits};

use super::script::{Script, calls_in};
use super::tree::Tree;
use super::{calls, messages};
use crate::runaway::too_many_calls;

/// The items after which a list is counted. Shorter lists pay nothing.
const LONG: usize = 50_000;
const SHORTEST_CALL: &str = r#"{"tool":1}"#;

/// Follows a list while it is read.
pub(crate) struct Census<'a> {
    /// From the start of the list to the end of its block.
    text: &'a str,
    offset: usize,
    items: usize,
}

impl<'a> Census<'a> {
    /// Of the list that `cursor` is about to read.
    #[inline]
    pub(crate) fn new(cursor: &Cursor<'a>) -> Self {
        Self { text: cursor.rest(), offset: cursor.offset(), items: 0 }
    }

    #[inline]
    pub(crate) fn add_item(&mut self) -> Result<(), JsonError> {
        self.items += 1;
        if self.items == LONG && has_more_calls(self.text, limits::CALLS) {
            return Err(JsonError { kind: JsonErrorKind::Shape(too_many_calls().into()), offset: self.offset });
        }
        Ok(())
    }
}

#[cold]
fn has_more_calls(list: &str, most: usize) -> bool {
    if list.len() <= most * SHORTEST_CALL.len() {
        return false;
    }
    let (needs, mut tree, mut count) = (Needs::default(), Tree::for_census(), 0);
    let mut script = Script::new(&needs);
    // Broken JSON is left for the reading proper to report.
    let _ = Cursor::new(list).array(|cursor| {
        if cursor.kind()? != Kind::Object {
            return cursor.skip();
        }
        let start = cursor.offset();
        tree.clear();
        cursor.object(|cursor, key| tree.member(key, cursor))?;
        let item = tree.root(cursor.raw_since(start));
        script.events.clear();
        count += if messages::item(item, &mut script) || calls::call(item, false, &mut script) {
            calls_in(&script.events)
        } else {
            // A step of an Attest trace is a call, and a step of a trajectory lists some.
            usize::from(item.word("type") == "tool_call") + item.list("tool_calls").count()
        };
        if count > most { Err(cursor.unexpected("")) } else { Ok(()) }
    });
    count > most
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_counted_in_every_kind_of_list() {
        let call = r#"{"id": "1", "function": {"name": "a", "arguments": "{}"}}"#;
        for item in [
            r#"{"tool": "a"}"#.to_owned(),
            format!(r#"{{"role": "assistant", "tool_calls": [{call}]}}, {{"role": "tool", "content": "ok"}}"#),
            r#"{"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "a", "input": {}}]}"#.into(),
            r#"{"type": "function_call", "call_id": "1", "name": "a", "arguments": "{}"}"#.into(),
            r#"{"type": "tool_call", "name": "a"}"#.into(),
            r#"{"source": "agent", "tool_calls": [{"function_name": "a"}]}"#.into(),
        ] {
            let list = format!("[{item}, {item}, 7, {item}]");
            assert!(has_more_calls(&list, 2) && !has_more_calls(&list, 3), "{item}");
        }
        assert!(!has_more_calls(r#"[{"calls": [{"tool": "a"}]}, {"calls": [{"tool": "a"}]}]"#, 1));
    }
}
