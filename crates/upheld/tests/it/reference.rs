//! Generates `docs/rules.md` from the catalogue, and fails when the page has drifted from it.

use std::path::Path;
use std::{env, fs};

use upheld::Statement;
use upheld::catalogue::{Param, RULES, RuleKind};

const REGENERATE: &str = "UPHELD_UPDATE_DOCS=1 cargo test -p upheld reference";

#[test]
fn the_rule_reference_is_up_to_date() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/rules.md");
    if env::var_os("UPHELD_UPDATE_DOCS").is_some() {
        fs::write(&path, page()).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap().replace('\r', "") == page(), "docs/rules.md is stale; run {REGENERATE}");
}

#[test]
fn each_example_is_a_statement_of_its_rule() {
    for kind in RULES {
        assert_eq!(Statement::parse(kind.example).unwrap().kind().name, kind.name);
    }
}

fn page() -> String {
    let index: String =
        RULES.iter().map(|kind| format!("| [`{0}`](#{0}) | {1} |\n", kind.name, cell(kind.summary))).collect();
    let mut options: Vec<&Param> = Vec::new();
    for option in RULES.iter().flat_map(|kind| kind.options) {
        if options.iter().all(|known| (known.name, known.doc) != (option.name, option.doc)) {
            options.push(option);
        }
    }
    let (options, sections) = (table("Option", options), RULES.iter().copied().map(section).collect::<String>());
    format!(
        "<!-- Generated from the rule catalogue. To regenerate: {REGENERATE} -->\n\n\
         # Rules\n\n\
         [Contracts](contracts.md) says how to write these in a file.\n\n\
         | Rule | Holds when |\n|---|---|\n{index}\n\
         ## Options\n\n\
         Each rule lists those that it takes.\n\n\
         {options}{sections}"
    )
}

fn section(kind: &RuleKind) -> String {
    let options: Vec<String> = kind.options.iter().map(|option| format!("`{}`", option.name)).collect();
    let options = if options.is_empty() { String::new() } else { format!("Options: {}. ", options.join(", ")) };
    let paragraphs = [
        format!("## {}", kind.name),
        format!("`{}`", kind.signature()),
        format!("{} {}", kind.summary, kind.details),
        format!("```python\n{}\n```", kind.example),
        if kind.params.is_empty() { String::new() } else { table("Parameter", kind.params) },
        format!("{options}{}", kind.prevention.describe()),
    ];
    paragraphs.iter().filter(|text| !text.is_empty()).map(|text| format!("\n{}\n", text.trim())).collect()
}

fn table<'a>(heading: &str, params: impl IntoIterator<Item = &'a Param>) -> String {
    let row =
        |param: &Param| format!("| `{}` | {} | {} |\n", param.name, cell(&param.kind.describe()), cell(param.doc));
    format!("| {heading} | Value | Meaning |\n|---|---|---|\n{}", params.into_iter().map(row).collect::<String>())
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace('\n', " ")
}
