//! Walking the tree.

use super::compare::{contains, look_up, new_map, sorted};
use super::explain::Reads;
use super::functions::Function;
use super::meter::{Fault, Meter};
use super::term::{Entries, Term};
use super::tree::{Loop, Node, Op};
use super::{Failure, Scope};

pub(super) type Evaluated<'a> = Result<Term<'a>, Failure>;

/// A name that a macro bound, on top of those bound before it.
pub(super) struct Local<'f, 'a> {
    pub(super) value: Term<'a>,
    pub(super) origin: Option<Origin<'f, 'a>>,
    pub(super) outer: Locals<'f, 'a>,
}

pub(super) type Locals<'f, 'a> = Option<&'f Local<'f, 'a>>;

/// Where a local's value came from, so that a message can say `args.flights[2]` for `f`.
pub(super) struct Origin<'f, 'a> {
    pub(super) node: &'a Node,
    pub(super) locals: Locals<'f, 'a>,
    pub(super) key: Option<&'f Term<'a>>,
}

pub(super) fn local<'f, 'a>(locals: Locals<'f, 'a>, depth: usize) -> Locals<'f, 'a> {
    std::iter::successors(locals, |local| local.outer).nth(depth)
}

pub(super) struct Evaluation<'a> {
    pub(super) text: &'a str,
    scope: &'a dyn Scope,
    pub(super) meter: Meter<'a>,
    /// Present while reads are being noted.
    pub(super) reads: Option<Reads>,
}

/// One macro's walk over a list or map.
struct Walk<'f, 'a> {
    range: &'a Node,
    locals: Locals<'f, 'a>,
    entries: Entries<'a>,
    is_map: bool,
    is_paired: bool,
}

impl<'a> Walk<'_, 'a> {
    /// Binds one entry. A macro with one name is given the items of a list, or the keys of a map.
    fn bind<T>(&self, (key, value): (Term<'a>, Term<'a>), body: impl FnOnce(&Local<'_, 'a>) -> T) -> T {
        let key = Local { value: key, origin: None, outer: self.locals };
        if self.is_map && !self.is_paired {
            return body(&key);
        }
        let origin = Some(Origin { node: self.range, locals: self.locals, key: Some(&key.value) });
        body(&Local { value, origin, outer: if self.is_paired { Some(&key) } else { self.locals } })
    }
}

/// Of two failures, the one to report. A missing field must not hide a doubt.
fn graver(earlier: Option<Failure>, later: Failure) -> Option<Failure> {
    earlier.filter(|earlier| !earlier.is_missing_field || later.is_missing_field).or(Some(later))
}

impl<'a> Evaluation<'a> {
    pub(super) fn new(text: &'a str, scope: &'a dyn Scope) -> Self {
        Self { text, scope, meter: Meter::new(Some(scope)), reads: None }
    }

    pub(super) fn truth(&mut self, node: &'a Node, locals: Locals<'_, 'a>) -> Result<bool, Failure> {
        let term = self.value(node, locals)?;
        term.as_bool().ok_or_else(|| self.not_boolean(node, locals, &term))
    }

    #[inline]
    pub(super) fn value(&mut self, node: &'a Node, locals: Locals<'_, 'a>) -> Evaluated<'a> {
        if self.reads.is_some() { self.noted_value(node, locals) } else { self.compute(node, locals) }
    }

    pub(super) fn compute(&mut self, node: &'a Node, locals: Locals<'_, 'a>) -> Evaluated<'a> {
        self.meter.spend(1)?;
        match (&node.op, &*node.operands) {
            (Op::Constant(term), _) => Ok(term.clone()),
            (Op::Variable(name), _) => Ok(self.scope.variable(name)?.into()),
            (Op::Local(depth), _) => match local(locals, *depth) {
                Some(local) => Ok(local.value.clone()),
                None => Err(self.failure(node, Fault::Types, &[])),
            },
            (Op::Index | Op::Has, [container, key]) => self.index(node, container, key, locals),
            (Op::Logic { decided_by }, operands) => self.logic(*decided_by, operands, locals).map(Term::from),
            (Op::Choice, [test, yes, no]) => {
                let branch = if self.truth(test, locals)? { yes } else { no };
                self.value(branch, locals)
            }
            (Op::Bind, [bound, body]) => {
                let origin = Some(Origin { node: bound, locals, key: None });
                let local = Local { value: self.source(bound, locals)?, origin, outer: locals };
                self.value(body, Some(&local))
            }
            (Op::Loop { kind, is_paired }, [range, filter @ .., body]) => {
                let walk = self.walk(node, range, *is_paired, locals)?;
                match kind {
                    Loop::All | Loop::Exists => self.quantify(&walk, *kind == Loop::Exists, body).map(Term::from),
                    _ => self.gather(node, &walk, *kind, filter.first(), body),
                }
            }
            (_, [only]) => {
                let operands = [self.value(only, locals)?];
                self.apply(node, &operands)
            }
            (_, [left, right]) => {
                let operands = [self.value(left, locals)?, self.value(right, locals)?];
                self.apply(node, &operands)
            }
            (_, operands) => {
                let operands = operands.iter().map(|operand| self.value(operand, locals));
                let operands = operands.collect::<Result<Vec<_>, _>>()?;
                self.apply(node, &operands)
            }
        }
    }

    /// For an operation that needs all its operands.
    fn apply(&mut self, node: &Node, operands: &[Term<'a>]) -> Evaluated<'a> {
        let meter = &mut self.meter;
        let result = match (&node.op, operands) {
            (Op::Call(function), _) => Function::call(function, meter, operands),
            (Op::In, [item, container]) => contains(meter, container, item).map(Term::from),
            (Op::Matches(regex), [text, pattern]) => regex.matches(meter, text, pattern).map(Term::from),
            (Op::List, _) => Ok(Term::List(operands.into())),
            (Op::Map, _) => new_map(meter, operands.as_chunks().0.iter().cloned().map(Into::into).collect()),
            _ => Err(Fault::Types),
        };
        result.map_err(|fault| self.failure(node, fault, operands))
    }

    fn index(&mut self, node: &Node, from: &'a Node, key: &'a Node, locals: Locals<'_, 'a>) -> Evaluated<'a> {
        let container = self.value(from, locals)?;
        let computed;
        let key = match key.constant() {
            Some(key) => key,
            None => {
                computed = self.value(key, locals)?;
                &computed
            }
        };
        let found = match node.op {
            Op::Has if container.is_map() => contains(&mut self.meter, &container, key).map(|has| Some(has.into())),
            Op::Has if container.is_list() && key.as_number().is_some() => {
                look_up(&mut self.meter, &container, key).map(|item| Some(item.is_some().into()))
            }
            _ => look_up(&mut self.meter, &container, key),
        };
        match found {
            Ok(Some(term)) => Ok(term),
            Ok(None) => Err(self.missing(from, locals, &container, key)),
            Err(fault) => Err(self.failure(node, fault, &[container, key.clone()])),
        }
    }

    fn logic(&mut self, decided_by: bool, operands: &'a [Node], locals: Locals<'_, 'a>) -> Result<bool, Failure> {
        let mut failed = None;
        for operand in operands {
            match self.truth(operand, locals) {
                Ok(answer) if answer == decided_by => return Ok(answer),
                Ok(_) => {}
                Err(failure) if self.meter.is_spent() => return Err(failure),
                Err(failure) => failed = graver(failed, failure),
            }
        }
        failed.map_or(Ok(!decided_by), Err)
    }

    fn walk<'f>(
        &mut self,
        node: &Node,
        range: &'a Node,
        is_paired: bool,
        locals: Locals<'f, 'a>,
    ) -> Result<Walk<'f, 'a>, Failure> {
        let term = self.source(range, locals)?;
        let entries = term.entries(&mut self.meter);
        let entries = entries.map_err(|fault| self.failure(node, fault, std::slice::from_ref(&term)))?;
        if entries.len() == 0 {
            self.note(range, locals, &term);
        }
        Ok(Walk { range, locals, entries, is_map: term.is_map(), is_paired })
    }

    fn quantify(&mut self, walk: &Walk<'_, 'a>, decided_by: bool, test: &'a Node) -> Result<bool, Failure> {
        let before = self.reads.clone();
        let mut failed = None;
        for (position, entry) in walk.entries.iter().enumerate() {
            match walk.bind(entry, |local| self.truth(test, Some(local))) {
                Ok(answer) if answer == decided_by => {
                    // This entry alone explains the answer, so the reads of the others are dropped.
                    if let Some(entry) =
                        before.as_ref().filter(|_| position > 0).and_then(|_| walk.entries.at(position))
                    {
                        self.reads = before;
                        return walk.bind(entry, |local| self.truth(test, Some(local)));
                    }
                    return Ok(answer);
                }
                Ok(_) => {}
                Err(failure) if self.meter.is_spent() => return Err(failure),
                Err(failure) => failed = graver(failed, failure),
            }
        }
        failed.map_or(Ok(!decided_by), Err)
    }

    fn gather(
        &mut self,
        node: &Node,
        walk: &Walk<'_, 'a>,
        kind: Loop,
        filter: Option<&'a Node>,
        body: &'a Node,
    ) -> Evaluated<'a> {
        let (mut items, mut pairs) = (Vec::new(), Vec::new());
        for (key, value) in walk.entries.iter() {
            walk.bind((key.clone(), value), |local| {
                let locals = Some(local);
                if !filter.map_or(Ok(true), |filter| self.truth(filter, locals))? {
                    return Ok(());
                }
                match kind {
                    Loop::List => items.push(self.value(body, locals)?),
                    Loop::Map => pairs.push((key, self.value(body, locals)?)),
                    Loop::SortBy => pairs.push((self.value(body, locals)?, local.value.clone())),
                    Loop::MapEntries => {
                        let made = self.value(body, locals)?;
                        let entries = if made.is_map() { made.entries(&mut self.meter) } else { Err(Fault::Types) };
                        let entries = entries.map_err(|fault| self.failure(node, fault, &[made]))?;
                        self.meter.spend(entries.len())?;
                        pairs.extend(entries.iter());
                    }
                    _ => items.extend(self.truth(body, locals)?.then(|| local.value.clone())),
                }
                self.meter.spend(1)
            })?;
        }
        let result = match kind {
            Loop::ExistsOne => Ok((items.len() == 1).into()),
            Loop::Map | Loop::MapEntries => new_map(&mut self.meter, pairs),
            Loop::SortBy => sorted(&mut self.meter, pairs),
            _ => Ok(items.into()),
        };
        result.map_err(|fault| self.failure(node, fault, &[]))
    }
}
