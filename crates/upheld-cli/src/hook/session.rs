//! One session of an agent, which is one run and one task.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use upheld::done::{self, Supplied, Task, TaskError, sha256_hex};
use upheld::guard::ledger::Settings;
use upheld::guard::{Action, Answer, Decision, Ending, Guard, Ledger, Mode, Options, Proposal};
use upheld::{Contract, Palette};

use super::event::Happening;
use super::protected::Protected;
use super::{Event, Flags, HookError, Reply, about, stop};

const APPROVER: &str = "the user, at the host's prompt";
/// The note that lists the calls which the host was told to ask about, one id to a line.
const QUESTIONS: &str = "questions";
const UNWITNESSED: &str = "upheld: the task cannot be judged. Work was done, but nothing records that the task had \
                           begun: `.upheld/` may have been deleted. A new session begins a new task.";

pub(super) struct Session<'a> {
    pub(super) flags: &'a Flags,
    pub(super) contract: &'a Contract,
    pub(super) ledger: String,
    pub(super) guard: Guard,
}

impl<'a> Session<'a> {
    /// Refuses a contract that reads what no hook is told.
    pub(super) fn open(
        flags: &'a Flags,
        contract: &'a Contract,
        id: &str,
        event: Option<&Event>,
    ) -> Result<Self, HookError> {
        let ledger = flags.ledger.clone().unwrap_or_else(|| upheld::ledger::default_location(&flags.contract));
        if Path::new(&ledger).starts_with(flags.own_folder()) {
            make_own_folder(flags)?;
        }
        let mode = if flags.observe { Mode::Observe } else { Mode::Enforce };
        let can_show = event.is_some_and(|event| event.can_show);
        let host_asks = event.is_some_and(|event| event.can_ask && matches!(event.happening, Happening::Before(_)));
        let mut options = Options { mode, can_show, host_asks, ..Options::new(id) };
        (options.supplies.assistant_messages, options.supplies.turns) = (false, false);
        // A stop folds the log in, so that a ledger at rest is one whole file.
        let is_brief = event.is_some_and(|event| !matches!(event.happening, Happening::Stop { .. }));
        let guard =
            contract.guard(options, Some(Ledger::open_with(&ledger, Settings { is_brief, ..Settings::default() })?))?;
        Ok(Self { flags, contract, ledger, guard })
    }

    pub(super) fn hear(&mut self, event: &Event) -> Result<Reply, HookError> {
        if let Some(folder) = &event.folder {
            self.guard.locate(folder)?;
        }
        if matches!(event.happening, Happening::Start | Happening::Prompt(_) | Happening::Stop { .. }) {
            self.withdraw_questions()?;
        }
        if matches!(event.happening, Happening::After(..) | Happening::Stop { .. }) && self.task_to_begin().is_some() {
            self.write_note(stop::UNBEGUN, "", UNWITNESSED)?;
        }
        match &event.happening {
            Happening::Start => self.begin(),
            // Some hosts hand our own reason back as if the user had typed it.
            Happening::Prompt(text) if text.starts_with(stop::HOLDING) => Ok(Reply::NoObjection),
            Happening::Prompt(text) => self.guard.user(text).map_err(HookError::from).and_then(|()| self.begin()),
            Happening::Before(proposal) => {
                let begun = self.begin()?;
                self.before(proposal, event)
                    .map(|reply| if matches!(reply, Reply::NoObjection) { begun } else { reply })
            }
            Happening::After(proposal, ending) => self.after(proposal, ending.as_ref()).map(|()| Reply::NoObjection),
            Happening::Stop { was_held, output } => stop::judge(self, *was_held, output),
        }
    }

    pub(super) fn task(&self) -> Option<Task<'a>> {
        Task::new(self.contract, Some(self.guard.run())).ok()
    }

    /// Where a small fact about this session waits for a later process.
    pub(super) fn note(&self, kind: &str, subject: &str) -> PathBuf {
        let digest = sha256_hex(format!("{}\n{subject}", self.guard.run()).as_bytes());
        self.flags.own_folder().join(format!("{kind}-{digest}"))
    }

    pub(super) fn write_note(&self, kind: &str, subject: &str, text: &str) -> Result<(), HookError> {
        let path = make_own_folder(self.flags).map(|()| self.note(kind, subject))?;
        fs::write(&path, text).map_err(about(&path))
    }

    fn task_to_begin(&self) -> Option<Task<'a>> {
        self.task().filter(|task| !task.has_begun() && !self.note(stop::UNBEGUN, "").exists())
    }

    /// It is tried once, and only before work: a later baseline would hide what the agent had changed.
    fn begin(&self) -> Result<Reply, HookError> {
        match self.task_to_begin().map(|task| task.begin(false, &Supplied::new())) {
            Some(Ok(beginning)) if !beginning.has_begun => {
                let message = stop::written("upheld: the task cannot be judged.", |out| {
                    beginning.write_text(Palette::PLAIN, out)
                });
                self.write_note(stop::UNBEGUN, "", &message).map(|()| Reply::Tell(message))
            }
            None | Some(Ok(_) | Err(TaskError::AlreadyBegun)) => Ok(Reply::NoObjection),
            Some(Err(why)) => Err(why.into()),
        }
    }

    fn before(&mut self, proposal: &Proposal, event: &Event) -> Result<Reply, HookError> {
        if !self.flags.observe
            && let Some(what) = Protected::of(self).named_by(proposal, event.folder.as_deref())
        {
            let why =
                format!("it names {what}, which is part of what holds you to the contract. Leave that to the user.");
            return Ok(Reply::Deny(Decision::denial(why).reason));
        }
        let decision = self.guard.before(proposal);
        let is_asked = event.can_ask && is_in_band(&decision);
        Ok(match (decision.action, decision.preview) {
            (Action::Allow, Some(preview)) => Reply::Tell(format!("upheld: about to run {preview}")),
            (Action::Allow, None) if decision.call.is_none() => return Err(HookError::Refused(decision.reason)),
            (Action::Allow, None) => Reply::NoObjection,
            (Action::Ask, Some(preview)) if is_asked => {
                self.note_question(host_id(proposal))?;
                Reply::Ask(preview)
            }
            (Action::Ask, _) => {
                Reply::Deny(format!("{} A person answers it with `upheld approvals`.", decision.reason))
            }
            (Action::Deny, _) => Reply::Deny(decision.reason),
        })
    }

    fn note_question(&self, host_id: &str) -> Result<(), HookError> {
        self.write_note("asked", host_id, "")?;
        let path = self.note(QUESTIONS, "");
        let list = fs::File::options().create(true).append(true).open(&path);
        list.and_then(|mut list| list.write_all(format!("{host_id}\n").as_bytes())).map_err(about(&path))
    }

    /// The host does not tell of a no. It tells of each call that ran, so one that outlasts its turn was declined.
    fn withdraw_questions(&mut self) -> Result<(), HookError> {
        let path = self.note(QUESTIONS, "");
        let Ok(list) = fs::read_to_string(&path) else { return Ok(()) };
        list.lines().try_for_each(|host_id| self.guard.after_host(host_id, None).map(drop))?;
        fs::remove_file(&path).map_err(about(&path))
    }

    fn after(&mut self, proposal: &Proposal, ending: Option<&Ending>) -> Result<(), HookError> {
        // The call may also have run because the hook timed out, so only one that we asked about counts as approved.
        let was_asked = fs::remove_file(self.note("asked", host_id(proposal))).is_ok();
        if was_asked && ending.is_some() {
            self.guard.approved_at_host(host_id(proposal), APPROVER)?;
        }
        if self.guard.after_host(host_id(proposal), ending)? {
            return Ok(());
        }
        let Some(ending) = ending else { return Ok(()) };
        // A question that was withdrawn too soon, as that of a subagent in the background may be, is put afresh.
        let again = was_asked.then(|| self.guard.before(proposal));
        if let Some(request) = again.as_ref().filter(|again| is_in_band(again)).and_then(|again| again.call) {
            self.guard.answer(request, &Answer { approves: true, by: APPROVER.into(), out_of_band: false })?;
        }
        let has_run = || self.guard.before(&Proposal { has_run: true, ..proposal.clone() });
        let Decision { call, reason, .. } = again.filter(Decision::is_allowed).unwrap_or_else(has_run);
        Ok(self.guard.after(call.ok_or(HookError::Refused(reason))?, ending)?)
    }
}

/// Whether the one person at the host's prompt could approve the call.
fn is_in_band(decision: &Decision) -> bool {
    decision.needs.as_ref().is_some_and(|needs| needs.approvers <= 1 && !needs.is_out_of_band)
}

fn host_id(proposal: &Proposal) -> &str {
    proposal.host_id.as_deref().unwrap_or_default()
}

fn make_own_folder(flags: &Flags) -> Result<(), HookError> {
    let folder = flags.own_folder();
    done::make_state_folder(&folder).map_err(about(&folder))
}
