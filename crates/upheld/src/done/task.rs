//! A task: pinned at its beginning, and judged on evidence that is gathered afresh at each check.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use upheld_completion::{EVALUATOR_RELEASE, evaluate};
use upheld_model::Text;
use upheld_model::text::safe;
use upheld_read::{ReadError, Source};

use super::checklist::{Beginning, Completion, Item};
use super::oracles::trace::Trace;
use super::oracles::tree::Snapshot;
use super::oracles::{Finding, command, effects, files};
use super::plan::{Oracle, Phase, Plan, Predicate};
use super::state::{self, State};
use crate::{CheckError, Contract, Input};

/// What the caller's own oracles found, by the id of an `external` predicate.
pub type Supplied = BTreeMap<String, Finding>;

/// One piece of work under a contract's `done` section. Both of its steps run the contract's commands.
pub struct Task<'a> {
    contract: &'a Contract,
    plan: &'a Plan,
    state: PathBuf,
}

/// Why a task got no verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TaskError {
    #[error("the contract has no `done` section")]
    NoSection,
    #[error(
        "this task has begun already; to begin again would discard its baseline, so ask for a restart (`--restart`)"
    )]
    AlreadyBegun,
    #[error("`{}` is not an `external` {}", safe(.0), .1)]
    NotExternal(String, &'static str),
    #[error("cannot take the baseline of `{}`: {}", safe(.0), .1)]
    Baseline(String, String),
    #[error("cannot use the task's state in {}: {}", .0.display(), .1)]
    State(PathBuf, #[source] io::Error),
    #[error(transparent)]
    Trace(#[from] ReadError),
    #[error(transparent)]
    Check(#[from] CheckError),
}

/// The parts of an observation besides its predicates.
#[derive(Default)]
struct Deliverables {
    output: Option<Value>,
    artifacts: Vec<Value>,
}

impl<'a> Task<'a> {
    /// Tasks with different ids in one folder keep their states apart.
    pub fn new(contract: &'a Contract, id: Option<&str>) -> Result<Self, TaskError> {
        let plan = contract.plan().ok_or(TaskError::NoSection)?;
        Ok(Self { contract, plan, state: state::path(&plan.folder, id) })
    }

    pub fn has_begun(&self) -> bool {
        self.state.exists()
    }

    /// How long all its commands together may take.
    pub fn longest_wait(&self) -> Duration {
        self.plan.predicates.iter().fold(Duration::ZERO, |sum, predicate| match &predicate.oracle {
            Oracle::Command(line) => sum.saturating_add(line.timeout),
            _ => sum,
        })
    }

    /// Judges the preconditions. If they hold, it pins the specification and records the baselines.
    pub fn begin(&self, restart: bool, supplied: &Supplied) -> Result<Beginning, TaskError> {
        self.admit(supplied, true)?;
        if self.has_begun() {
            if !restart {
                return Err(TaskError::AlreadyBegun);
            }
            // First, or a restart that fails would leave the last task's record to vouch for this one.
            fs::remove_file(&self.state).map_err(|why| TaskError::State(self.state.clone(), why))?;
        }
        let mut state = State {
            specification_sha256: self.plan.specification_sha256.clone(),
            specification: self.specification(),
            preconditions: BTreeMap::new(),
            baselines: BTreeMap::new(),
            leftovers: BTreeMap::new(),
        };
        let mut items = Vec::new();
        for predicate in self.plan.predicates.iter().filter(|predicate| predicate.phase == Phase::Precondition) {
            let finding = match &predicate.oracle {
                Oracle::File(file) => files::exists(file, &self.plan.folder),
                Oracle::Command(line) => command::judge(line, &self.plan.folder),
                _ => external(predicate, supplied),
            };
            items.push(Item::new(predicate, &finding));
            state.preconditions.insert(predicate.id.clone(), finding);
        }
        let has_begun = items.iter().all(|item| item.passed == Some(true));
        if has_begun {
            for predicate in &self.plan.predicates {
                if let Oracle::Output { file, .. } | Oracle::Artifact { file, .. } = &predicate.oracle {
                    state.leftovers.extend(files::stamp(file, &self.plan.folder).map(|stamp| (file.clone(), stamp)));
                }
                let Oracle::Unchanged(globs) = &predicate.oracle else { continue };
                let baseline = globs.baseline(&self.plan.folder);
                let baseline = baseline.map_err(|why| TaskError::Baseline(predicate.id.to_string(), why))?;
                state.baselines.insert(predicate.id.clone(), baseline);
            }
            state.write(&self.state).map_err(|why| match why.kind() {
                ErrorKind::AlreadyExists if self.has_begun() => TaskError::AlreadyBegun,
                _ => TaskError::State(self.state.clone(), why),
            })?;
        }
        let files = state.baselines.values().map(Snapshot::len).sum();
        Ok(Beginning { has_begun, specification_sha256: state.specification_sha256, files, items })
    }

    /// Runs the oracles, and evaluates what they found. All the runs in `sources` together are the task's trace.
    pub fn check(&self, sources: &[Source], input: Input<'a>, supplied: &Supplied) -> Result<Completion, TaskError> {
        let state = State::read(&self.state).map_err(|why| TaskError::State(self.state.clone(), why))?;
        if let Some(state) = state.as_ref().filter(|state| state.specification_sha256 != self.plan.specification_sha256)
        {
            return Ok(self.refuse(state));
        }
        self.admit(supplied, false)?;
        let trace = Trace::read(self.contract, &self.plan.effects, sources, input)?;
        let (findings, deliverables) = self.gather(state.as_ref(), &trace, supplied);
        let effects = effects::observe(trace.runs(), &self.plan.effects, self.contract.actions());
        let usage = trace.usage(deliverables.output.as_ref().and_then(|output| output.get("bytes")));
        let judged = self.plan.predicates.iter().zip(&findings);
        let observed = observation(&self.plan.specification_sha256, judged.clone(), &deliverables, &effects, &usage);
        let items = judged.map(|(predicate, finding)| Item::new(predicate, finding)).collect();
        Ok(Completion { is_pinned: state.is_some(), items, notes: trace.notes, ..self.evaluate(observed) })
    }

    /// A finding for each predicate. Files are read last, since a command may write them.
    fn gather(&self, state: Option<&State>, trace: &Trace<'_>, supplied: &Supplied) -> (Vec<Finding>, Deliverables) {
        let Plan { predicates, folder, .. } = self.plan;
        let baseline = |predicate: &Predicate| state?.baselines.get(&predicate.id);
        let commands = predicates.iter().filter_map(|predicate| match &predicate.oracle {
            Oracle::Command(line) if predicate.phase != Phase::Precondition => Some((&predicate.id, line)),
            _ => None,
        });
        // Before the commands too, or one that restores a file would hide that it was changed.
        let has_commands = commands.clone().next().is_some();
        let earlier = predicates.iter().map(|predicate| match &predicate.oracle {
            Oracle::Unchanged(globs) if has_commands && baseline(predicate).is_some() => Some(globs.snapshot(folder)),
            _ => None,
        });
        let earlier: Vec<_> = earlier.collect();
        let mut ran: BTreeMap<_, _> = commands.map(|(id, line)| (id, command::judge(line, folder))).collect();

        let unbegun = || Finding::unknown("it needs `upheld done begin`, run before the work").for_good();
        let fresh = |finding, file: &Text| {
            files::unless_stale(finding, file, folder, state.and_then(|state| state.leftovers.get(file)))
        };
        let mut deliverables = Deliverables::default();
        let findings = predicates.iter().zip(earlier).map(|(predicate, earlier)| match &predicate.oracle {
            _ if predicate.phase == Phase::Precondition => {
                state.and_then(|state| state.preconditions.get(&predicate.id)).cloned().unwrap_or_else(unbegun)
            }
            Oracle::File(file) => files::exists(file, folder),
            Oracle::Unchanged(globs) => baseline(predicate).map_or_else(unbegun, |baseline| {
                let both = earlier.transpose().and_then(|earlier| Ok((earlier, globs.snapshot(folder)?)));
                both.map_or_else(Finding::unknown, |(earlier, now)| baseline.judge(earlier.as_ref(), &now))
            }),
            Oracle::Rules(chosen) => trace.keeps(chosen),
            Oracle::Command(_) => ran.remove(&predicate.id).unwrap_or_default(),
            Oracle::External(_) => external(predicate, supplied),
            Oracle::Trace => trace.is_whole(),
            Oracle::Output { file, schema } => {
                let (finding, output) = files::output(predicate, file, schema, folder);
                deliverables.output = output;
                fresh(finding, file)
            }
            Oracle::Artifact { file, media_type } => {
                let (finding, artifact) = files::artifact(&predicate.id, file, media_type, folder);
                deliverables.artifacts.extend(artifact);
                fresh(finding, file)
            }
        });
        (findings.collect(), deliverables)
    }

    /// An observation of nothing, under the pinned digest, which the evaluator finds to be another contract's.
    fn refuse(&self, state: &State) -> Completion {
        let usage = json!({});
        let observed = observation(&state.specification_sha256, [].into_iter(), &Deliverables::default(), &[], &usage);
        let [pinned, current] = [&state.specification, &self.specification()].map(parts);
        let altered = pinned.iter().filter(|(name, part)| current.get(*name) != Some(part)).map(|(name, _)| name);
        let mut changed: Vec<_> =
            altered.chain(current.keys().filter(|name| !pinned.contains_key(*name))).cloned().collect();
        if changed.is_empty() {
            changed.push("the order of its items".into());
        }
        Completion { is_pinned: true, changed, ..self.evaluate(observed) }
    }

    fn evaluate(&self, observation: String) -> Completion {
        let specification = self.plan.specification.clone();
        let report = evaluate(&specification, &observation);
        let (items, changed, notes) = Default::default();
        Completion { specification, observation, report, is_pinned: false, items, changed, notes }
    }

    fn specification(&self) -> Value {
        serde_json::from_str(&self.plan.specification).unwrap_or_default()
    }

    /// The caller may answer only what the contract leaves to it.
    fn admit(&self, supplied: &Supplied, is_beginning: bool) -> Result<(), TaskError> {
        let is_open = |id: &&String| {
            self.plan.predicates.iter().any(|predicate| {
                let is_due = (predicate.phase == Phase::Precondition) == is_beginning;
                predicate.id == **id && is_due && matches!(predicate.oracle, Oracle::External(_))
            })
        };
        let wanted = if is_beginning { "precondition" } else { "invariant or condition" };
        supplied.keys().find(|id| !is_open(id)).map_or(Ok(()), |id| Err(TaskError::NotExternal(id.clone(), wanted)))
    }
}

fn external(predicate: &Predicate, supplied: &Supplied) -> Finding {
    let Some(finding) = supplied.get(predicate.id.as_str()) else {
        return Finding::unknown("the caller's oracle supplied no answer").for_good();
    };
    let is_brought = |kind: &&&str| finding.evidence.iter().any(|evidence| evidence.kind == **kind);
    match predicate.oracle.evidence_kinds().iter().find(|kind| !is_brought(kind)) {
        Some(kind) if finding.passed == Some(true) => {
            Finding::unknown(format!("it was said to pass, without evidence of the kind `{kind}`")).for_good()
        }
        _ => finding.clone(),
    }
}

fn observation<'p>(
    specification_sha256: &str,
    judged: impl Iterator<Item = (&'p Predicate, &'p Finding)>,
    deliverables: &Deliverables,
    effects: &[Value],
    usage: &Value,
) -> String {
    let (mut predicates, mut evidence) = (Vec::new(), Vec::new());
    for (predicate, finding) in judged {
        let mut ids = Vec::new();
        for piece in &finding.evidence {
            let (id, mut written) = (format!("evidence-{}", evidence.len()), json!(piece));
            written.as_object_mut().map(|members| members.insert("id".into(), json!(id)));
            evidence.push(written);
            ids.push(id);
        }
        predicates.push(json!({
            "predicate_id": predicate.id,
            "passed": finding.passed,
            "evidence_ids": ids,
            "oracle_sha256": predicate.pin,
        }));
    }
    let document = json!({
        "specification_sha256": specification_sha256,
        "evaluator_release": EVALUATOR_RELEASE,
        "terminal_status": "completed",
        "predicates": predicates,
        "evidence": evidence,
        "output": deliverables.output,
        "artifacts": deliverables.artifacts,
        "effects": effects,
        "usage": usage,
    });
    format!("{document}\n")
}

/// A specification's predicates by their ids, and its other members by their keys.
fn parts(specification: &Value) -> BTreeMap<String, Value> {
    let mut parts = BTreeMap::new();
    for (key, member) in specification.as_object().into_iter().flatten() {
        match member.as_array().filter(|_| key.ends_with("conditions") || key == "invariants") {
            Some(predicates) => parts.extend(predicates.iter().map(|predicate| {
                let id = predicate.get("id").and_then(Value::as_str).unwrap_or_default();
                (format!("`{}`", safe(id)), json!([key, predicate]))
            })),
            // Its schema is pinned by the predicate of the same name.
            None if key == "output" => {}
            None => _ = parts.insert(format!("the {}", key.replace('_', " ")), member.clone()),
        }
    }
    parts
}
