//! End-to-end tests. Each starts the real program, drives its HTTP API or its command line, and reads the result
//! from real Git repositories with the `git` program.
#![expect(clippy::unwrap_used, reason = "a helper's failure is the test's failure")]

mod access;
mod apps;
mod bad_input;
mod bad_records;
mod catalogue;
mod cluster;
mod command_line;
mod console;
mod customers;
mod docker_infos;
mod doctor;
mod fleet;
mod git_hosts;
mod git_over_table;
mod harness;
mod images;
mod lambda_events;
#[cfg(target_os = "linux")]
mod limits;
mod manual;
mod merging;
mod outages;
mod outside_writers;
mod propagation;
mod provisioning;
mod pull_requests;
mod races;
mod records;
mod recovery;
mod released;
mod releases;
mod sites;
mod snapshots;
mod stale_copies;
mod survival;
mod switches;
mod templates;
mod upkeep;
