//! Every monitor against the oracle, on seeded random cases. `PROPTEST_CASES` asks for more of them.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestCaseResult, TestError, TestRunner};
use upheld_model::{Call, Event, Outcome, Payload, Run, World};
use upheld_rules::catalogue::{Family, Prevention, RULES};
use upheld_rules::{Checker, RuleResult, RuleSet, Statement, Status};

use crate::oracle::story::{Kind, LOSSES, Loss, Story};
use crate::oracle::{Dice, Rule, draw_world, models};
use crate::support::Session;
use crate::support::value;

type Batches = Vec<Vec<u128>>;

/// Tries a property on rules of every kind. It gets the seeds of a story, and a few spare dice.
fn for_cases(property: impl Fn(&Rule, &Batches, &mut Dice) -> TestCaseResult) {
    let config = ProptestConfig {
        rng_algorithm: RngAlgorithm::XorShift,
        rng_seed: RngSeed::Fixed(1042),
        failure_persistence: None,
        // These are for each kind of rule.
        cases: ProptestConfig::default().cases / 4,
        ..ProptestConfig::default()
    };
    let seed = || any::<u128>().no_shrink();
    let cases = (seed(), vec(vec(seed(), 1..4), 0..7), seed());
    let failure = |model| {
        let outcome = TestRunner::new(config.clone()).run(&cases, |(rule, batches, spare)| {
            property(&Rule::draw(model, &mut Dice(rule)), &batches, &mut Dice(spare))
        });
        outcome.err().map(|(TestError::Fail(reason, _) | TestError::Abort(reason))| reason.to_string())
    };
    let failures: Vec<_> = models().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn check_all(set: &RuleSet, runs: &[Run]) -> Vec<RuleResult> {
    let checker = Checker::new(set, None);
    match runs {
        [run] => checker.check(run),
        _ => checker.check_together(&runs.iter().collect::<Vec<_>>()).unwrap().concat(),
    }
}

fn is_failure(status: Status) -> bool {
    matches!(status, Status::HardFail | Status::SoftFail)
}

#[test]
fn the_oracle_knows_every_rule() {
    let known: BTreeSet<_> = models().map(|model| model.name).collect();
    assert_eq!(known, RULES.iter().map(|kind| kind.name).collect());
}

#[test]
fn a_fully_recorded_run_gets_the_oracles_status_and_blame() {
    let seen = RefCell::new(BTreeSet::new());
    for_cases(|rule, batches, dice| {
        let story = rule.story(batches, 1 + dice.below(2));
        for (run, result) in check_all(&rule.compile(), &story.recorded(&[])).into_iter().enumerate() {
            seen.borrow_mut().insert((rule.kind().name, result.status));
            let expected = rule.expected(&story, run, None);
            prop_assert_eq!((result.status, result.calls), expected, "run {} by {}{}", run, rule, story);
        }
        Ok(())
    });
    let seen = seen.take();
    for wanted in models().flat_map(|model| [(model.name, Status::Pass), (model.name, Status::HardFail)]) {
        assert!(seen.contains(&wanted), "no case gives {wanted:?}");
    }
}

#[test]
fn a_world_gets_the_oracles_status() {
    for_cases(|rule, batches, dice| {
        if rule.kind().family == Family::Effect {
            let seeds = batches.concat();
            let (orders, refunds) = seeds.split_at(dice.below(3).min(seeds.len()));
            let world = draw_world(&refunds[..dice.below(5).min(refunds.len())], orders);
            let (set, state) = (rule.compile(), World::from_value(&value(&world.to_string())).unwrap());
            let result = Checker::new(&set, Some(&state)).check(&Run::default()).remove(0);
            let expected = rule.expected(&Story::default(), 0, Some(&world));
            prop_assert_eq!((result.status, result.calls), expected, "{} on {}", rule, world);
        }
        Ok(())
    });
}

/// The story is one way to fill in what its record lacks, so whatever is said of the record must be true of it.
#[test]
fn missing_evidence_never_changes_a_verdict_but_to_not_evaluated() {
    for_cases(|rule, batches, dice| {
        let (set, story) = (rule.compile(), rule.story(batches, 1 + dice.below(2)));
        let truths = [0, 1].map(|run| rule.expected(&story, run, None).0);
        for losses in LOSSES.chunks(1).chain([LOSSES.as_slice()]) {
            let losses: Vec<_> = losses.iter().copied().filter(|loss| is_fair(rule, *loss)).collect();
            if !story.acts.iter().filter_map(|act| act.loss).any(|loss| losses.contains(&loss)) {
                continue;
            }
            let runs = story.recorded(&losses);
            if runs.len() > 1 && runs.iter().flat_map(Run::calls).any(|call| call.started.is_none()) {
                continue;
            }
            for (result, truth) in check_all(&set, &runs).into_iter().zip(truths) {
                let is_sound = match result.status {
                    Status::NotEvaluated => !result.explanation.is_empty(),
                    Status::Pass => !is_failure(truth),
                    failure => failure == truth || outranks_missing_evidence(rule, &losses),
                };
                prop_assert!(is_sound, "{result:?} without {losses:?}, but {truth:?} by {rule}{story}");
            }
        }
        Ok(())
    });
}

/// Whether a loss leaves the rule the same question to answer.
fn is_fair(rule: &Rule, loss: Loss) -> bool {
    let has_lower_bound = !rule.args["at_least"].is_null() || !rule.args["equals"].is_null();
    match loss {
        // That a record lacks a field is a fact about it.
        Loss::OneArgument if rule.kind().family == Family::Effect => false,
        // So is the difference that a lacking argument makes between two calls.
        Loss::OneArgument => {
            !matches!(rule.kind().name, "no_repeated_calls" | "tool_args_valid") && rule.args["same_args"] != true
        }
        // Signs are trusted to show every failure, and without a result the source's flag is.
        Loss::Result | Loss::FailureFlag if rule.has_signs() => false,
        // A window on records ends at the last time that was recorded.
        Loss::Time | Loss::Call => !has_lower_bound || rule.records["refunds"]["within"].is_null(),
        _ => true,
    }
}

/// A record is judged against what the run had seen. That violation stands, though a record that was lost whole
/// might have replaced another, lowered a total, or changed what a `when` says.
fn outranks_missing_evidence(rule: &Rule, losses: &[Loss]) -> bool {
    let could_be_undone = matches!(rule.kind().name, "sum" | "matches")
        || !rule.records["refunds"]["key"].is_null()
        || rule.args["when"].as_str().is_some_and(|when| when.contains("attempts"));
    could_be_undone && losses.iter().any(|loss| !matches!(loss, Loss::Agent | Loss::Time | Loss::FailureFlag))
}

/// A live run, which has no steps but calls.
fn live_run(rule: &Rule, batches: &Batches, losses: &[Loss]) -> Run {
    let mut story = rule.story(batches, 1);
    story.acts.retain(|act| act.kind != Kind::Step);
    story.recorded(losses).remove(0)
}

/// Tells a session of a run, and shows it to `before_start` ahead of each call.
fn replay<'r>(set: &'r RuleSet, run: &Run, mut before_start: impl FnMut(&Session<'_>, usize, &Call)) -> Session<'r> {
    let mut session = Session::new(set);
    for event in run.events() {
        match event {
            Event::Start(position, call) => {
                before_start(&session, position, call);
                assert_eq!(session.start(Call { result: Default::default(), ..call.clone() }), position);
            }
            Event::Return(position, call) => session.finish(position, call.clone()),
            Event::Message(message) => session.say(message.clone()),
            Event::Step(_) => {}
        }
    }
    session
}

#[test]
fn a_session_ends_as_a_check_does_however_often_it_is_asked() {
    for_cases(|rule, batches, dice| {
        let (set, run) = (rule.compile(), live_run(rule, batches, if dice.one_in(2) { &LOSSES } else { &[] }));
        let session = replay(&set, &run, |session, _, call| assert_eq!(session.preview(call), session.preview(call)));
        prop_assert_eq!(session.end(&run), Checker::new(&set, None).check(&run), "{} on {:?}", rule, run.calls());
        Ok(())
    });
}

#[test]
fn a_preview_blames_a_call_as_a_check_of_the_longer_run_does() {
    for_cases(|rule, batches, _| {
        let (set, mut run) = (rule.compile(), live_run(rule, batches, &[]));
        if turns_on_results(rule) {
            return Ok(());
        }
        let (Some(first), Some(end)) = (run.calls().first(), run.events().last()) else { return Ok(()) };
        let (started, outcome) = (end.time().map(|end| end + 1), Outcome::Succeeded);
        let next = Call { started, ended: started, outcome, turn: None, ..first.clone() };
        let objections = replay(&set, &run, |_, _, _| {}).preview(&next);
        let position = run.start(next);
        run.finish(position);
        let is_blamed = Checker::new(&set, None).check(&run)[0].calls.contains(&position);
        let is_refused = objections.iter().any(|(_, result)| result.calls.contains(&position));
        prop_assert_eq!(is_refused, is_blamed && is_preventable(rule), "{} on {:?}", rule, run.calls());
        Ok(())
    });
}

/// With calls still in flight a preview may be unsure, but it lets nothing through that the end will blame.
#[test]
fn a_preview_assumes_the_worst_of_calls_in_flight() {
    for_cases(|rule, batches, _| {
        let (set, mut run) = (rule.compile(), live_run(rule, batches, &[]));
        for call in run.calls_mut() {
            // Whether a call fits its turn can depend on the calls after it.
            call.turn = None;
            // Without `refused_when`, a call in flight cannot turn out to be refused.
            if call.outcome == Outcome::Refused {
                call.outcome = Outcome::Failed;
            }
        }
        let mut allowed = Vec::new();
        replay(&set, &run, |session, position, call| {
            allowed
                .extend((call.outcome == Outcome::Succeeded && session.preview(call).is_empty()).then_some(position));
        });
        let blamed = Checker::new(&set, None).check(&run).remove(0).calls;
        let slipped = blamed.iter().find(|position| allowed.contains(position));
        prop_assert!(
            slipped.is_none() || !is_preventable(rule) || turns_on_results(rule),
            "call {slipped:?} by {rule}{}",
            rule.story(batches, 1)
        );
        Ok(())
    });
}

/// A preview supposes that the call succeeds, and cannot know its result.
fn turns_on_results(rule: &Rule) -> bool {
    rule.has_signs() || rule.mentions("result.status ==") || rule.mentions("outcome ==")
}

fn is_preventable(rule: &Rule) -> bool {
    rule.kind().prevention != Prevention::Reports && rule.records["refunds"]["take"] != "result"
}

#[test]
fn a_statement_survives_the_wire_and_being_written_out() {
    for_cases(|rule, _, _| {
        let statement = Statement::parse(&rule.statement()).unwrap();
        for text in [statement.wire().to_string(), statement.to_string()] {
            let again = Statement::parse(&text).unwrap();
            prop_assert_eq!((again.wire(), again.to_string()), (statement.wire(), statement.to_string()));
        }
        Ok(())
    });
}

#[test]
fn what_a_ledger_keeps_of_results_gives_the_same_verdict() {
    for_cases(|rule, batches, _| {
        let (set, whole) = (rule.compile(), live_run(rule, batches, &[]));
        let mut kept = whole.clone();
        for call in kept.calls_mut() {
            let part = call.result.value().and_then(|result| set.kept_of_results(&call.tool).of(result));
            call.result = part.map_or(Payload::Unrecorded, Payload::Value);
        }
        let [kept, whole] = [kept, whole].map(|run| Checker::new(&set, None).check(&run).remove(0));
        prop_assert_eq!((kept.status, kept.calls), (whole.status, whole.calls), "{}", rule);
        Ok(())
    });
}
