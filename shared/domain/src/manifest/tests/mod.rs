mod diff;
mod images;
mod list;
mod merge;
mod merge_paths;
mod render;
mod retag;
mod undone;
mod volumes;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

fn seeded() -> Config {
    Config { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Reads YAML with the 1.1 rules that Kubernetes follows, under which `no` and `1_000` are not strings.
fn read(yaml: &str) -> Value {
    let options = serde_saphyr::options! { legacy_octal_numbers: true, allow_numeric_underscores: true };
    serde_saphyr::from_str_with_options(yaml, options).unwrap_or_else(|error| panic!("{error}\n{yaml}"))
}
