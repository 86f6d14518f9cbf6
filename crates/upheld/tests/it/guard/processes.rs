//! Small sizes of the trials.

use super::database::Database;
use super::support::on_each_database;
use super::trials::{self, ONCE_EVER};

on_each_database!(
    one_of_eight_racing_processes_is_allowed,
    two_contracts_that_race_see_the_calls_of_each_other,
    a_killed_process_loses_nothing_that_it_acknowledged,
    every_rule_of_payments_holds_across_processes_and_history,
);

fn one_of_eight_racing_processes_is_allowed(database: Database) {
    trials::race(&database, &[ONCE_EVER], 12);
}

fn two_contracts_that_race_see_the_calls_of_each_other(database: Database) {
    let other = ONCE_EVER.replace("rules: [", r#"rules: ['tool_cardinality("x", at_most=9, scope="all")', "#);
    trials::race(&database, &[ONCE_EVER, &other], 8);
}

fn a_killed_process_loses_nothing_that_it_acknowledged(database: Database) {
    trials::kill(&database, 10);
}

/// Enough receipts for a run to straddle two batches of the rebuild.
fn every_rule_of_payments_holds_across_processes_and_history(database: Database) {
    trials::fill(&database, 1400);
    trials::rebuild(&database);
    trials::payments(&database, 1400);
}
