//! Writes the Python chain's method for each rule in the catalogue.

use std::path::Path;
use std::{env, fs};

use upheld::catalogue::{Family, Param, ParamKind, RULES, RuleKind};

const REGENERATE: &str = "UPHELD_UPDATE_DOCS=1 cargo test -p upheld-host python";
const WIDTH: usize = 116;

const HEAD: &str = r#"
from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Literal

    from typing_extensions import Self

    from ._related import Related
    from ._types import Names, Number


class Rules:
    """A method for each rule."""

    def _add(
        self,
        method: str,
        args: Sequence[object],
        options: Mapping[str, object],
        filters: Mapping[str, object] | None = None,
    ) -> Self:
        raise NotImplementedError
"#;

#[test]
fn the_python_chain_is_up_to_date() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../python/upheld/_rules.py");
    let methods: String = RULES.iter().copied().map(method).collect();
    let module = format!("# Generated from the rule catalogue. To regenerate: {REGENERATE}\n{HEAD}{methods}");
    if env::var_os("UPHELD_UPDATE_DOCS").is_some() {
        fs::write(&path, &module).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap().replace('\r', "") == module, "_rules.py is stale; run {REGENERATE}");
}

fn method(kind: &RuleKind) -> String {
    let (required, optional): (Vec<&Param>, Vec<&Param>) = kind.all_params().partition(|param| param.is_required());
    let takes_filters = kind.family == Family::Effect;

    let mut signature = vec!["self".to_owned()];
    // A record may have a field named `self`.
    signature.extend(takes_filters.then(|| "/".to_owned()));
    signature.extend(required.iter().map(|param| format!("{}: {}", param.name, annotation(param.kind))));
    signature.extend((!optional.is_empty()).then(|| "*".to_owned()));
    signature.extend(optional.iter().map(|param| keyword(param)));
    signature.extend(takes_filters.then(|| "**filters: object".to_owned()));

    let args: Vec<&str> = required.iter().map(|param| param.name).collect();
    format!(
        "\n    def {name}(\n{}    ) -> Self:\n{}        options = {{\n{}        }}\n        \
         return self._add(\"{name}\", [{}], options{})\n",
        items(8, signature),
        docstring(kind),
        items(12, optional.iter().map(|param| format!("\"{0}\": {0}", param.name))),
        args.join(", "),
        if takes_filters { ", filters" } else { "" },
        name = kind.name,
    )
}

fn items(indent: usize, items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("{:indent$}{item},\n", "")).collect()
}

fn keyword(param: &Param) -> String {
    let (name, annotation) = (param.name, annotation(param.kind));
    // Any other default, such as a list, is left to the engine.
    match param.default.filter(|default| default.starts_with('"') || default.parse::<u64>().is_ok()) {
        Some(default) => format!("{name}: {annotation} = {default}"),
        None => format!("{name}: {annotation} | None = None"),
    }
}

fn annotation(kind: ParamKind) -> String {
    match kind {
        ParamKind::Tools | ParamKind::ToolList | ParamKind::Paths | ParamKind::Fields => "Names",
        ParamKind::Sequence => "Sequence[str]",
        ParamKind::Pairs => "Sequence[Sequence[str]]",
        ParamKind::Name | ParamKind::Path | ParamKind::Duration | ParamKind::Condition => "str",
        ParamKind::Count => "int",
        ParamKind::Number => "Number",
        ParamKind::Bound => "Number | Related",
        ParamKind::Related => "Related",
        ParamKind::OneOf(words) => return format!("Literal[\"{}\"]", words.join("\", \"")),
        ParamKind::Flag => "bool",
        ParamKind::Filters => "Mapping[str, object]",
        ParamKind::Schema => "Mapping[str, object] | bool",
        ParamKind::Any => "object",
    }
    .to_owned()
}

fn docstring(kind: &RuleKind) -> String {
    let arguments = kind.all_params().map(|param| {
        let default = param.default.map(|default| format!(" The default is `{default}`.")).unwrap_or_default();
        wrapped(&format!("{}: {}{default}", param.name, param.doc), 12, 16)
    });
    let paragraphs = [
        wrapped(kind.summary, 8, 8),
        wrapped(kind.details, 8, 8),
        format!("        Example:\n{}", wrapped(kind.example, 12, 16)),
        format!("        Args:\n{}", arguments.collect::<String>()),
    ];
    let text = paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n");
    format!("        \"\"\"{}        \"\"\"\n", text.trim_start().replace('\\', r"\\"))
}

fn wrapped(text: &str, first_indent: usize, indent: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => line.extend([" ", word]),
            Some(_) => lines.push(" ".repeat(indent) + word),
            None => lines.push(" ".repeat(first_indent) + word),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
