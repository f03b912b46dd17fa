use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::group::{Member, Strategy, Wave};

fn members(count: usize) -> Vec<Member> {
    let member = |number| Member {
        tier: None,
        id: format!("t{number}").parse().unwrap(),
        plane: "p".parse().unwrap(),
        labels: Default::default(),
    };
    (0..count).map(member).collect()
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn each_share_is_rounded_up_and_the_order_of_the_list_does_not_matter(
        count in 0..120usize,
        percents in prop::collection::vec(1..=100u8, 0..4),
    ) {
        let waves = percents.iter().map(|&percent| Wave { percent: Some(percent), ..Wave::default() }).collect();
        let strategy = Strategy { waves, ..Strategy::default() };
        let assigned = strategy.assign(members(count));
        let mut left = count;
        for (index, percent) in percents.into_iter().chain([100]).enumerate() {
            let size = assigned.values().filter(|&&wave| wave == index).count();
            prop_assert_eq!(size, left.min((count * usize::from(percent)).div_ceil(100)));
            left -= size;
        }
        prop_assert_eq!(strategy.assign(members(count).into_iter().rev().collect()), assigned);
    }
}
