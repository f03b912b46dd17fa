//! Tests beside a real API server and Argo CD, which `scripts/test-cluster` starts. They share the cluster, so each
//! has a plane and tenants with names of its own.

mod access;
mod adoption;
mod apps;
mod attached;
mod customers;
mod diagnosis;
mod example;
mod hub;
mod images;
mod kubernetes;
mod leftovers;
mod offboarding;
mod upgrades;
mod verification;
mod waves;
