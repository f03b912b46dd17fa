//! Random work under random faults, by seed. `TENANTRY_SEEDS=0..200` runs others than the usual ones.

mod actors;
mod by_hand;
mod cloud;
mod customers;
mod deployments;
mod files;
mod force_push;
mod gate;
mod installation;
mod invariants;
mod losses;
mod metrics;
mod model;
mod observer;
mod rollbacks;
mod rollouts;
mod saves;
mod secrets;
mod settling;
mod table;
mod tenants;
mod time;
mod toolkit;
mod trouble;
mod watch;
mod waves;

use std::sync::Mutex;

use installation::Installation;

const STORMS: usize = 3;
const ACTS_IN_STORM: usize = 10;

fn survive(seed: u64) {
    let mut installation = Installation::new(seed);
    for _ in 0..STORMS {
        installation.start_storm();
        for _ in 0..ACTS_IN_STORM {
            installation.act();
            installation.let_work_go_on();
        }
        let side = if installation.rng.bool() { "template" } else { "tenant" };
        installation.settle(side);
        installation.check();
        if installation.rng.bool() {
            installation.check_force_push();
            installation.check();
        }
    }
    installation.check_rollback();
    installation.check_window();
    installation.check_failed_soak();
}

fn survive_each(seeds: impl Iterator<Item = u64> + Send) {
    let (seeds, failed) = (Mutex::new(seeds), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                for seed in std::iter::from_fn(|| seeds.lock().unwrap().next()) {
                    let thread = std::thread::Builder::new().name(format!("seed {seed}")).stack_size(16 << 20);
                    let result = thread.spawn(move || survive(seed)).unwrap().join();
                    failed.lock().unwrap().extend(result.err().map(|_| seed));
                }
            });
        }
    });
    assert_eq!(failed.into_inner().unwrap(), [0; 0], "these seeds failed");
}

#[test]
fn every_invariant_holds_after_storms_of_work_and_faults() {
    let seeds = std::env::var("TENANTRY_SEEDS").unwrap_or("0..3".into());
    let (first, end) = seeds.split_once("..").expect("write TENANTRY_SEEDS as FIRST..END");
    survive_each(first.parse().unwrap()..end.parse().unwrap());
}
