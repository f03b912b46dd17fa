//! Tenantry's records, rules and planners. Nothing here does I/O: callers read, ask this crate, and write.
//!
//! The modules are layers, and each imports only those before it in `layers.rs`.

pub mod access;
pub mod build_order;
pub mod catalogue;
pub mod claim;
pub mod cluster;
pub mod commit_message;
pub mod deployment;
pub mod doctor;
pub mod event;
pub mod group;
#[cfg(test)]
mod layers;
pub mod manifest;
pub mod model;
pub mod plane;
pub mod provisioning;
pub mod release;
pub mod rollout;
pub mod run;
pub mod tenant;
pub mod turn;

pub use model::invalid::Invalid;
pub use model::text::{clip, describe, join, short_hash};
