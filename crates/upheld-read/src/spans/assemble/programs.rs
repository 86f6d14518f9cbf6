//! Reads as much of the Python that a smolagents model wrote as tells which tools it must have called.

use foldhash::HashSet;

use crate::spans::messages::ANSWER_TOOLS;

/// What opens and closes code in an answer. The first that is there counts.
const FENCES: [(&str, &str); 3] = [("<code>", "</code>"), ("```python", "```"), ("```py", "```")];
/// With one of these, a part of a statement may not run.
const BRANCHES: [&str; 14] =
    ["if", "elif", "else", "for", "while", "try", "except", "finally", "def", "class", "lambda", "and", "or", "assert"];
/// The interpreter's error quotes the statement after this.
const FAILED_AT: &str = "Code execution failed at line '";

/// A line, with those that continue it.
struct Statement<'c> {
    written: &'c str,
    /// Without its comments and what its strings hold.
    bare: String,
}

/// One of `tools` for each call that no branch or loop surrounds, and that came before any `error`.
pub(super) fn sure_calls<'t>(answer: &str, tools: &'t str, error: Option<&str>) -> Vec<&'t str> {
    let Some((open, close)) = FENCES.iter().find(|(open, _)| answer.contains(open)) else { return Vec::new() };
    let blocks = answer.split(open).skip(1).filter_map(|rest| rest.split(close).next());
    let statements: Vec<_> = blocks.flat_map(|code| statements(code.trim())).collect();
    let ran = error.map_or(statements.len(), |error| how_many_ran(&statements, error));
    let (tools, mut calls): (HashSet<&str>, _) = (words(tools).collect(), Vec::new());
    for Statement { bare, .. } in statements.iter().take(ran) {
        // The code ends there, or at least it may.
        let is_last = words(bare).any(|word| ANSWER_TOOLS.contains(&word));
        if !bare.starts_with(char::is_whitespace) && !words(bare).any(|word| BRANCHES.contains(&word)) {
            let called = callees(bare).filter(|name| !ANSWER_TOOLS.contains(name));
            calls.extend(called.filter_map(|name| tools.get(name).copied()));
        }
        if is_last {
            break;
        }
    }
    calls
}

/// The statement that failed counts only if nothing but its call could have raised the error.
fn how_many_ran(statements: &[Statement<'_>], error: &str) -> usize {
    let Some((_, quoted)) = error.split_once(FAILED_AT) else { return 0 };
    let failed = statements.iter().enumerate().find(|(_, own)| quoted.starts_with(own.written.trim_end()));
    let Some((position, Statement { bare, .. })) = failed else { return 0 };
    let is_plain = bare.chars().all(|own| is_in_word(own) || own.is_whitespace() || "(),=\"".contains(own))
        && callees(bare).filter(|name| *name != "print").count() == 1;
    position + usize::from(is_plain && !quoted.contains("InterpreterError"))
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_in_word(character))
}

/// The names before each parenthesis. That of a method keeps its dot, and so is no tool's.
fn callees(bare: &str) -> impl Iterator<Item = &str> {
    let heads = bare.split_inclusive('(').filter_map(|piece| piece.strip_suffix('('));
    heads.filter_map(|head| head.rsplit(|own| !is_in_word(own) && own != '.').next())
}

fn statements(code: &str) -> Vec<Statement<'_>> {
    let (mut found, mut rest) = (Vec::new(), code);
    while !rest.is_empty() {
        let (start, mut bare, mut depth, mut length) = (rest, String::new(), 0_usize, 0);
        while let Some(character) = rest.chars().next() {
            let after = rest.get(character.len_utf8()..).unwrap_or_default();
            match character {
                '#' => {
                    rest = after.trim_start_matches(|own| own != '\n');
                    continue;
                }
                '\n' if depth == 0 && !bare.ends_with('\\') => {
                    rest = after;
                    break;
                }
                '"' | '\'' => {
                    let (text, after) = string(rest);
                    // A field of an f-string is evaluated, and may fail.
                    bare.push(if text.contains('{') { '$' } else { '"' });
                    rest = after;
                }
                _ => {
                    depth = (depth + usize::from("([{".contains(character)))
                        .saturating_sub(usize::from(")]}".contains(character)));
                    bare.push(character);
                    rest = after;
                }
            }
            length = start.len() - rest.len();
        }
        if !bare.trim().is_empty() {
            found.push(Statement { written: start.get(..length).unwrap_or_default(), bare });
        }
    }
    found
}

/// What the string at the start of `code` holds, and what follows it.
fn string(code: &str) -> (&str, &str) {
    let opened = ["\"\"\"", "'''", "\"", "'"].into_iter().find_map(|quote| Some((quote, code.strip_prefix(quote)?)));
    let Some((quote, inside)) = opened else { return ("", "") };
    let mut is_escaped = false;
    let end = inside.char_indices().find_map(|(at, character)| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && character == '\\';
        let (text, rest) = inside.split_at_checked(at).filter(|_| !was_escaped)?;
        Some((text, rest.strip_prefix(quote)?))
    });
    end.unwrap_or((inside, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_calls_that_must_have_run_are_sure() {
        let failed = |line: &str, cause: &str| Some(format!("{FAILED_AT}{line}' due to: {cause}"));
        for (code, error, expected) in [
            ("x = get(1)\nprint(pay(\n  x, # get(2)\n))", None, "get pay"),
            ("print('pay(1)', \"\\\"\", \"\"\"\npay(2)\n\"\"\")\nshop.pay(3)\nrepay(4)\nget(5)", None, "get"),
            ("if get(1):\n  pay(1)\nx = y or pay(2)\n[pay(n) for n in y]\nget(2)", None, "get"),
            ("get(1)\nif x:\n  final_answer(1)\npay(1)", None, "get"),
            ("final_answer(get(1))\npay(1)", None, "get"),
            ("get(1)\npay(2) # now\nget(3)", failed("pay(2)", "TimeoutError"), "get pay"),
            ("get(1)\npay(x['id'])", failed("pay(x['id'])", "KeyError"), "get"),
            ("get(1)\npay(x)", failed("pay(x)", "InterpreterError: The variable `x` is not defined."), "get"),
            ("get(1)\npay(", Some("Code parsing failed on line 2".into()), ""),
        ] {
            for answer in [format!("I will pay(0).\n<code>\n{code}\n</code>"), format!("```py\n{code}\n```<end_code>")]
            {
                let calls = sure_calls(&answer, r#"["get","pay","final_answer"]"#, error.as_deref());
                assert_eq!(calls.join(" "), expected, "{code}");
            }
        }
    }
}
