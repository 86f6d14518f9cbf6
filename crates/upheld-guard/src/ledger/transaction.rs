//! One question to a guard, as one transaction.
//!
//! Which shared cells a question touches is known only once it has been worked out. So it is worked out, and then again
//! with those cells locked and with the runs that have claims on them, until nothing more turns up.

use std::collections::{BTreeMap, BTreeSet};

use upheld_model::{Nanos, Text};
use upheld_rules::Session;
use upheld_rules::cells::{Cells, Split};

use super::cache::{self, Cache, EVERY_RUN, Saved, Table};
use super::connection::Written;
use super::receipt::Head;
use super::schema::{one_run, whole_ledger};
use super::sql::Columns;
use super::{Ledger, catch_up};
use crate::book::Book;
use crate::state::State;
use crate::{GuardError, Policy};

/// Past either of these, a transaction stops looking for the cells to lock, and locks the whole ledger.
const MOST_TRIES: usize = 10;
const MOST_LOCKS: usize = 256;

type Work<'w, T> = &'w dyn Fn(&mut Book<'_>) -> Result<T, GuardError>;

struct Transaction<'t, 's> {
    cache: &'t Cache<'s>,
    policy: &'t Policy,
    run: &'t str,
    clock: &'t dyn Fn() -> Nanos,
    /// The names of shared cells, and whether each is locked for writing.
    locks: BTreeMap<String, bool>,
    /// Whether it locks the whole ledger instead.
    is_alone: bool,
}

impl Ledger {
    pub(crate) fn transact<T>(
        &self,
        policy: &Policy,
        run: &str,
        clock: &dyn Fn() -> Nanos,
        work: Work<'_, T>,
    ) -> Result<T, GuardError> {
        self.commit(|sql| {
            let cache = &Cache::new(sql, cache::name_for(policy));
            let mut transaction = Transaction { cache, policy, run, clock, locks: BTreeMap::new(), is_alone: false };
            for tries in 1..=2 * MOST_TRIES {
                if let Some(done) = transaction.attempt(work)? {
                    return Ok(done);
                }
                transaction.is_alone |= tries >= MOST_TRIES || transaction.locks.len() > MOST_LOCKS;
                cache.sql(|sql| sql.roll_back())?;
                cache.forget();
            }
            Err(GuardError::Ledger("it changes faster than a decision can be made".to_owned()))
        })
    }
}

impl<'t, 's> Transaction<'t, 's> {
    /// `None` if it must be tried again, with the locks that it has found it needs.
    fn attempt<T>(&mut self, work: Work<'_, T>) -> Result<Option<Written<T>>, GuardError> {
        let Self { cache, policy, run, is_alone, .. } = *self;
        // Every transaction takes its locks in one order, so none can wait for another in a circle.
        let some = [whole_ledger(false), one_run(run)].into_iter().chain(self.locks.clone());
        let locks = if is_alone { vec![whole_ledger(true)] } else { some.collect() };
        cache.sql(|sql| sql.begin(&locks))?;
        let is_shared = policy.rules.spans_runs();
        if is_shared && !catch_up::is_level(cache)? {
            if !self.keeps_all_out() {
                self.is_alone = true;
                return Ok(None);
            }
            // A rebuild is too costly to lose to a question that fails.
            if catch_up::every_run(cache, policy)? {
                return Ok(cache.sql(|sql| sql.batch("COMMIT")).map(|()| None)?);
            }
        }
        let head = cache.sql(|sql| Head::of(sql, run))?;
        let (mut others, mut asked) = (BTreeMap::new(), BTreeSet::new());
        loop {
            let (mut shared, mut written) = (cache.table(EVERY_RUN, false), Vec::new());
            let (mut state, mut own, is_fresh) = self.level_state(&head, &mut shared)?;
            let cells = &mut Split { own: &mut own, shared: &mut shared };
            let sessions: Vec<(&Session, &dyn Cells)> = others
                .values()
                .map(|(state, own): &(State, Table<'_, '_>)| (&state.session, own as &dyn Cells))
                .collect();
            let now = (self.clock)();
            let done = work(&mut Book {
                policy,
                state: &mut state,
                cells,
                others: &sessions,
                now,
                written: Some(&mut written),
            });
            let claims = cache.claims(policy, &state, cells);
            cache.check()?;
            if self.lock_more() {
                return Ok(None);
            }
            let claimants =
                self.claimants(&mut asked)?.into_iter().filter(|other| !others.contains_key(other)).collect::<Vec<_>>();
            if claimants.is_empty() {
                let (done, has_written) = (done?, !written.is_empty());
                let current = if state.is_spoilt { "" } else { &cache.name };
                // A spoilt state is left as it was, so that the next question finds it behind and makes it anew.
                if !state.is_spoilt && (has_written || is_fresh) {
                    if is_shared && !own.is_new() {
                        cache.drop_claims(run)?;
                        if self.lock_more() {
                            return Ok(None);
                        }
                    }
                    cache.save(&[Saved { state, own, claims }]).and_then(|()| shared.save())?;
                }
                let head = has_written.then(|| cache.sql(|sql| head.append(sql, now, written, current))).transpose()?;
                return Ok(Some((done, head)));
            }
            for other in claimants {
                others.insert(other.clone(), catch_up::load(cache, &other)?);
            }
        }
    }

    /// The run's state and cells with every receipt applied, and whether that changed them.
    fn level_state(&self, head: &Head, shared: &mut dyn Cells) -> Result<(State, Table<'t, 's>, bool), GuardError> {
        let Self { cache, policy, run, .. } = *self;
        let (mut state, mut own) = catch_up::load(cache, run)?;
        if state.entries > head.number {
            return Err(catch_up::missing(run));
        }
        let is_behind = state.entries < head.number;
        if is_behind {
            catch_up::one_run(cache, policy, run, &mut state, &mut Split { own: &mut own, shared })?;
        }
        if state.is_spoilt {
            catch_up::drop_run(cache, run)?;
            (state, own) = (State::default(), cache.table(run, true));
            catch_up::one_run(cache, policy, run, &mut state, &mut Split { own: &mut own, shared })?;
        }
        Ok((state, own, is_behind))
    }

    /// Says whether the work touched a cell that is not locked as it must be.
    fn lock_more(&mut self) -> bool {
        let mut is_short = false;
        for (name, is_changed) in self.cache.touched() {
            is_short |= self.locks.get(&name).is_none_or(|is_exclusive| is_changed && !is_exclusive);
            *self.locks.entry(name).or_default() |= is_changed;
        }
        is_short && !self.keeps_all_out()
    }

    fn keeps_all_out(&self) -> bool {
        self.is_alone || self.cache.sql(|sql| sql.locks_everything())
    }

    /// The other runs whose waiting events will change a cell that was touched and not yet `asked` about.
    fn claimants(&self, asked: &mut BTreeSet<String>) -> Result<BTreeSet<Text>, GuardError> {
        const CLAIMANTS: &str = "SELECT run FROM upheld_claims WHERE cache = $1 AND name = $2 AND run <> $3";
        let mut runs = BTreeSet::new();
        for name in self.cache.touched().into_keys().filter(|name| asked.insert(name.clone())) {
            runs.extend(
                self.cache.query(CLAIMANTS, [name.into(), self.run.into()])?.iter().map(|row| Text::from(row.text(0))),
            );
        }
        Ok(runs)
    }
}
