//! Generates the chain methods of the npm package from the catalogue, and fails when they have drifted from it.

use std::path::Path;
use std::{env, fs};

use upheld::catalogue::{Param, ParamKind, Place, RULES, RuleKind, camel_case};

const REGENERATE: &str = "UPHELD_UPDATE_DOCS=1 cargo test -p upheld-host typescript";

#[test]
fn the_chain_methods_are_up_to_date() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../node/ts/rules.ts");
    if env::var_os("UPHELD_UPDATE_DOCS").is_some() {
        fs::write(&path, module()).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap().replace('\r', "") == module(), "rules.ts is stale; run {REGENERATE}");
}

fn module() -> String {
    let interfaces: String = RULES.iter().map(|kind| interface(kind)).collect();
    let methods: String = RULES.iter().map(|kind| method(kind)).collect();
    format!(
        r#"// Generated from the rule catalogue by `{REGENERATE}`.

import type {{ Numeric, Paths, Related, Tools }} from "./values.js";
{interfaces}
/** A method for each rule. */
export abstract class Rules {{
  protected abstract add(method: keyof Rules, args: unknown[], options: object | undefined): this;
{methods}}}
"#
    )
}

fn options(kind: &RuleKind) -> impl Iterator<Item = &'static Param> {
    kind.all_params().filter(|param| param.place != Place::Positional)
}

fn options_type(kind: &RuleKind) -> String {
    camel_case(&format!("_{}_options", kind.name))
}

fn interface(kind: &RuleKind) -> String {
    let member = |param: &Param| {
        let default = param.default.map(|default| format!(" The default is `{default}`.")).unwrap_or_default();
        // An object of options has no room for filters beside `where`.
        let doc = param.doc.trim_end_matches(" Any other keyword is such a filter too.");
        let (name, of) = (camel_case(param.name), type_of(param.kind));
        let declared = if param.is_required() { format!("{name}: {of}") } else { format!("{name}?: {of} | undefined") };
        format!("{}  readonly {declared};\n", comment(&format!("{doc}{default}")))
    };
    format!("\nexport interface {} {{\n{}}}\n", options_type(kind), options(kind).map(member).collect::<String>())
}

fn method(kind: &RuleKind) -> String {
    let positional = || kind.params.iter().filter(|param| param.place == Place::Positional);
    let tags: String = positional().map(|param| format!("\n@param {} {}", camel_case(param.name), param.doc)).collect();
    let paragraphs = [kind.summary, kind.details, &tags].map(str::trim);
    let doc = paragraphs.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");
    let typed: String =
        positional().map(|param| format!("{}: {}, ", camel_case(param.name), type_of(param.kind))).collect();
    let args = positional().map(|param| camel_case(param.name)).collect::<Vec<_>>().join(", ");
    let optional = if options(kind).any(Param::is_required) { "" } else { "?" };
    let name = camel_case(kind.name);
    format!(
        "\n{}  {name}({typed}options{optional}: {}): this {{\n    return this.add(\"{name}\", [{args}], options);\n  }}\n",
        comment(&doc),
        options_type(kind)
    )
}

fn comment(text: &str) -> String {
    let text = text.replace("*/", "*\\/");
    if !text.contains('\n') {
        return format!("  /** {text} */\n");
    }
    let lines: String = text.lines().map(|line| format!("   * {line}").trim_end().to_owned() + "\n").collect();
    format!("  /**\n{lines}   */\n")
}

fn type_of(kind: ParamKind) -> String {
    match kind {
        ParamKind::Tools | ParamKind::ToolList => "Tools",
        ParamKind::Sequence => "readonly string[]",
        ParamKind::Pairs => "readonly (readonly [before: string, after: string])[]",
        ParamKind::Name | ParamKind::Path | ParamKind::Duration | ParamKind::Condition => "string",
        ParamKind::Paths | ParamKind::Fields => "Paths",
        ParamKind::Count => "number | bigint",
        ParamKind::Number => "Numeric",
        ParamKind::Bound => "Numeric | Related",
        ParamKind::Related => "Related",
        ParamKind::OneOf(words) => return format!("\"{}\"", words.join("\" | \"")),
        ParamKind::Flag => "boolean",
        ParamKind::Filters => "Readonly<Record<string, unknown>>",
        ParamKind::Schema => "object | boolean",
        ParamKind::Any => "unknown",
    }
    .to_owned()
}
