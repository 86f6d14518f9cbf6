//! Candidates on which tools are called, how often and in what order.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use upheld_model::Value;

use super::candidate::{Candidate, Kind, quoted};
use super::names::{Verb, is_key_of};
use super::sections::Sections;
use super::survey::{Argument, Fact, Survey};

pub(super) fn on_calls(survey: &Survey<'_>, sections: &mut Sections) -> Vec<Candidate> {
    let mut candidates: Vec<Candidate> = allowed(survey, sections).into_iter().collect();
    if !candidates.is_empty() {
        let symptoms = [("no-cycles", "no_tool_cycles(2)"), ("few-failures", "max_tool_failure_streak(2)")];
        candidates.extend(symptoms.map(|(id, statement)| Candidate::new(Kind::Symptom, &[id], &[], statement.into())));
    }
    for (tool, keys) in business_keys(survey) {
        let word = sections.word(tool);
        let outcome = if sections.tells_refusals() { r#", outcome="not_refused""# } else { "" };
        for (position, key) in keys.into_iter().enumerate() {
            let per = format!("per={}{}", quoted(key), survey.when_given((tool, key)));
            if position == 0 {
                let statement = format!("tool_cardinality({}, {per}{outcome}, at_most=1)", quoted(&word));
                candidates.push(Candidate::new(Kind::Once, &[tool, "once per", key], &[&word], statement));
            }
            for (earlier, its_key) in usually_before(survey, (tool, key)) {
                let other = sections.word(earlier);
                let (words, [this, that]) = ([word.as_str(), &other], [&word, &other].map(|word| quoted(word)));
                if !Verb::of(earlier).changes_things() {
                    let statement = format!("tool_requires({this}, prior={that}, {per}{})", other_per(key, its_key));
                    candidates.push(Candidate::new(Kind::ReadFirst, &["read", key, "before", tool], &words, statement));
                } else if is_usual(survey, Fact::After((tool, key), (earlier, its_key)), earlier) {
                    let per = format!("per={}{}", quoted(its_key), survey.when_given((earlier, its_key)));
                    let statement = format!("tool_followed_by({that}, then={this}, {per}{})", other_per(its_key, key));
                    let kind = if Verb::of(tool) == Verb::Tells { Kind::Notice } else { Kind::FollowUp };
                    candidates.push(Candidate::new(kind, &[tool, "after", earlier], &words, statement));
                }
            }
        }
    }
    candidates
}

/// The tools that change things, each with its keys, the likeliest business key first.
pub(super) fn business_keys<'a>(survey: &Survey<'a>) -> BTreeMap<&'a str, Vec<&'a str>> {
    let is_read = |key| usually_before(survey, key).any(|(earlier, _)| Verb::of(earlier) == Verb::Reads);
    let mut tools: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (fact, _) in survey.facts() {
        // A tool with no known verb is taken to change what is looked up before it.
        if let Fact::Key((tool, key)) = fact
            && is_usual(survey, fact, tool)
            && (Verb::of(tool).changes_things() || is_read((tool, key)))
        {
            tools.entry(tool).or_default().push(key);
        }
    }
    for (tool, keys) in &mut tools {
        keys.sort_by_cached_key(|key| Reverse((is_read((*tool, *key)), is_key_of(key, tool))));
    }
    tools
}

/// Whether a fact shows in half of the runs that call `tool` with arguments.
pub(super) fn is_usual<'a>(survey: &Survey<'a>, fact: Fact<'a>, tool: &'a str) -> bool {
    2 * survey.count(fact).runs >= survey.count(Fact::WithArguments(tool)).runs
}

fn usually_before<'a>(survey: &Survey<'a>, later: Argument<'a>) -> impl Iterator<Item = Argument<'a>> {
    survey.before(later).map(|(earlier, _)| earlier).filter(move |earlier| {
        let whose = if Verb::of(earlier.0).changes_things() { earlier.0 } else { later.0 };
        is_usual(survey, Fact::After(later, *earlier), whose)
    })
}

fn other_per(key: &str, other: &str) -> String {
    if key == other { String::new() } else { format!(", other_per={}", quoted(other)) }
}

/// A tool that few runs call, and that does more than read, is more likely an incident than the norm, so it is left out.
fn allowed(survey: &Survey<'_>, sections: &mut Sections) -> Option<Candidate> {
    let is_suspect = |tool, runs| match Verb::of(tool) {
        Verb::Destroys => survey.runs > 1 && runs <= (survey.runs / 10).max(1),
        Verb::Reads => false,
        _ => runs <= survey.runs / 20,
    };
    let tools = survey.facts().filter_map(|(fact, count)| match fact {
        Fact::Called(tool) if !is_suspect(tool, count.runs) => Some(sections.word(tool)),
        _ => None,
    });
    let tools: Vec<String> = tools.collect();
    let words: Vec<&str> = tools.iter().map(String::as_str).collect();
    let statement = format!("allowed_tools({})", words.iter().copied().map(Value::from).collect::<Value>());
    (!words.is_empty()).then(|| Candidate::new(Kind::Tools, &["known-tools"], &words, statement))
}
