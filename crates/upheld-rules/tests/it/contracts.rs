//! The `groups`, `records` and `rules` of a contract file.

use upheld_model::yaml;
use upheld_rules::{Builder, RuleSet};

fn load(source: &str) -> (RuleSet, Vec<String>) {
    let mut builder = Builder::new();
    let problems = builder.sections(&yaml::parse(source).unwrap(), source).into_iter().map(|problem| {
        let help = problem.help.map(|help| format!(" | {help}")).unwrap_or_default();
        format!("{} | {}{help}", source.get(problem.span).unwrap(), problem.message)
    });
    let problems = problems.collect();
    (builder.finish(), problems)
}

#[test]
fn a_rule_is_a_statement_or_a_map() {
    let (set, problems) = load(
        "rules:
          - forbidden_tools(['wipe'])
          - {id: once, why: ' It may have gone through. ', soft: true, check: 'no_tool_loops(\"pay\", 1)'}
          - check: {check: tool_cardinality, tool: pay, max: 1}",
    );
    assert_eq!(problems, [""; 0]);
    let rules: Vec<_> = set.rules().iter().map(|rule| (rule.id.as_str(), rule.why.as_deref(), rule.soft)).collect();
    assert_eq!(
        rules,
        [
            ("forbidden_tools(['wipe'])", None, false),
            ("once", Some("It may have gone through."), true),
            (r#"tool_cardinality("pay", at_most=1)"#, None, false),
        ]
    );
}

#[test]
fn a_problem_underlines_its_text_and_suggests_the_near_name() {
    for (source, expected) in [
        (
            "rules:\n- forbiden_tools(['a'])",
            "forbiden_tools | unknown rule `forbiden_tools` (position 1) | did you mean `forbidden_tools`?",
        ),
        (
            "rules:\n- \"no_tool_loops(\\\"é\\\", 1, agnet=\\\"b\\\")\"",
            "agnet | `no_tool_loops` has no argument `agnet` (position 24) | did you mean `agent`?",
        ),
        (
            "rules:\r\n- >\r\n  no_tool_cycles(\r\n  min_repeats=2, period=5)\r\n",
            "5 | `period` must be from 1 to 4, not 5",
        ),
        (
            "rules:\n- 'forbidden_tools([''a'', ''@b''])'\ngroups: {bb: a}",
            "[''a'', ''@b''] | unknown group `@b` | did you mean `bb`?",
        ),
        ("rules:\n- {chek: x}", "chek | unknown key `chek` | did you mean `check`?"),
        ("rules:\n- check: {check: cycle, period: 9}", "9 | `period` must be from 1 to 4, not 9"),
        (
            "rules:\n- noToolCycles(2, {soft: true})",
            "noToolCycles(2, {soft | unknown key `noToolCycles(2, {soft` | \
             a statement that holds `: ` needs quotes around it, or YAML reads it as a map",
        ),
        ("rules:\n- {id: a, check: cost_under(1)}\n- {id: a, check: cost_under(2)}", "a | two rules have the id `a`"),
        ("groups: {writes: a, all: '@wrties'}", "'@wrties' | unknown group `@wrties` | did you mean `writes`?"),
        ("groups: {a: '@b', b: '@a'}", "a | the group `a` contains itself"),
        ("groups: {a: []}", "a | the group `a` is empty"),
        ("groups: {user: a}", "user | the group `user` is built in, and chooses messages"),
        ("records: {r: {from: a, take: arg}}", "arg | unknown value `arg` | did you mean `args`?"),
        ("records: {r: {from: a, groupby: id}}", "groupby | unknown key `groupby` | did you mean `group_by`?"),
        ("records: {r: {from: a, key: id, group_by: n}}", "n | `group_by` cannot stand beside `key`"),
        (
            "records: {r: {from: a, within: 5 years}}",
            "5 years | `5 years` is not a duration | write it like `90s`, `15m`, `1h30m` or `7d`",
        ),
    ] {
        assert_eq!(load(source).1, [expected]);
    }
}

#[test]
fn every_problem_is_reported_at_once() {
    assert_eq!(load("groups: {a: []}\nrecords: {r: {}}\nrules: [x(), cost_under(1), 7]").1.len(), 4);
}

#[test]
fn a_set_needs_only_what_its_rules_read() {
    let (set, _) = load(
        "records: {orders: {from: look}, unused: {from: other}}\nrules:
          - tool_cardinality('pay', per='id', at_most=1)
          - tool_cardinality('mail', at_most=1)
          - count('orders', at_most=1)",
    );
    let needs = set.needs();
    let read = ["pay", "mail", "look", "other"].map(|tool| (needs.args.contains(tool), needs.results.contains(tool)));
    assert_eq!(read, [(true, false), (false, false), (true, true), (false, false)]);
    assert!(!needs.messages && needs.steps.is_empty() && !needs.output && !set.spans_runs());
}

#[test]
fn a_rule_cannot_be_both_soft_and_not() {
    assert_eq!(load("rules: [{soft: false, check: 'cost_under(1, soft=True)'}]").1.len(), 1);
}
