//! Release lines and site branches, with real git, helm, helmfile and SOPS on a copy of `examples/sites`.

mod charts;
mod lines;
mod refusals;
mod shipping;
mod upgrades;
