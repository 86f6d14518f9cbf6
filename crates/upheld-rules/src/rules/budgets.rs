use upheld_model::text::shown;
use upheld_model::{Number, Run};

use crate::catalogue::{Built, Family, Param, ParamKind, Prevention, RuleKind, SOFT};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};

pub(crate) const COST: RuleKind = RuleKind {
    name: "cost_under",
    summary: "The run costs at most `max_cost`, in US dollars.",
    details: "A cost that was not recorded is missing evidence, not zero.",
    example: "cost_under(0.05)",
    family: Family::Constraint,
    prevention: Prevention::Reports,
    params: &[Param::positional("max_cost", ParamKind::Number, "The greatest cost allowed.").wired_as("value")],
    options: &[SOFT],
    wire: &[("field", "metadata.cost_usd"), ("operator", "lte")],
    build: |compiler| {
        Budget::build(compiler, "max_cost", "cost", |run| {
            (run.usage.cost_usd.clone(), run.spent_at_least.cost_usd.clone())
        })
    },
};

pub(crate) const TOKENS: RuleKind = RuleKind {
    name: "tokens_under",
    summary: "The run uses at most `max_tokens` tokens, input and output together.",
    details: "A count that was not recorded is missing evidence, not zero.",
    example: "tokens_under(20000)",
    params: &[Param::positional("max_tokens", ParamKind::Count, "The most tokens allowed.").wired_as("value")],
    wire: &[("field", "metadata.total_tokens"), ("operator", "lte")],
    build: |compiler| {
        Budget::build(compiler, "max_tokens", "token count", |run| {
            (run.usage.total_tokens.map(Number::from), run.spent_at_least.tokens.into())
        })
    },
    ..COST
};

/// What a run spent if that is known, and the least that it can have spent.
type Figure = fn(&Run) -> (Option<Number>, Number);

#[derive(Debug)]
struct Budget {
    name: &'static str,
    limit: Number,
    spent: Figure,
}

impl Budget {
    fn build(compiler: &Compiler<'_>, param: &str, name: &'static str, spent: Figure) -> Built {
        let limit = compiler.number(param).filter(|limit| !limit.is_negative());
        let limit = limit.ok_or_else(|| compiler.invalid(param, format!("`{param}` cannot be negative")))?;
        Ok(Box::new(Self { name, limit, spent }))
    }
}

impl Monitor for Budget {
    fn end(&self, run: &Run, scene: &mut Scene<'_>) {
        let (total, least) = (self.spent)(run);
        let (words, spent) = match total {
            Some(total) if total >= least => ("", total),
            None if least <= self.limit => {
                return scene.findings.doubt(None, &format!("the run's {} was not recorded", self.name));
            }
            _ => ("at least ", least),
        };
        scene.findings.apply();
        if spent > self.limit {
            let [spent, limit] = [spent, self.limit.clone()].map(|figure| shown(&figure.into()));
            let line = || format!("the run's {} is {words}{spent} (max {limit})", self.name);
            scene.findings.violation(Fault::Breach, None, line);
        }
    }
}
