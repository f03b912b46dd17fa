//! Applying the rules. A rule stays quiet when its answer hangs on an unknown value.

mod disruption;
mod folder;
mod images;
mod istio;
mod probes;
mod scaling;
mod tag;
mod tenancy;
mod workload;

use tenantry_domain::model::ids::ImageName;
use tenantry_domain::model::image::ImageRef;
use workload::Workload;

use crate::render::{Failure, Unit};
use crate::tree::{Node, Place};
use crate::{AppImage, Rule};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub place: Place,
    pub rule: Rule,
    pub problem: String,
    pub is_fatal: bool,
}

#[derive(Default)]
struct Hits(Vec<Hit>);

impl Hits {
    fn add(&mut self, rule: Rule, place: &Place, problem: impl Into<String>) {
        self.0.push(Hit { place: place.clone(), rule, problem: problem.into(), is_fatal: false });
    }

    /// For a finding with which the template cannot work.
    fn refuse(&mut self, rule: Rule, place: &Place, problem: impl Into<String>) {
        self.0.push(Hit { place: place.clone(), rule, problem: problem.into(), is_fatal: true });
    }
}

/// All that lands in one tenant's namespace, whichever folder it comes from.
pub struct Tenant<'a> {
    objects: Vec<(&'a str, &'a Node)>,
    is_complete: bool,
}

impl<'a> Tenant<'a> {
    pub fn new(units: &'a [Unit<'_>]) -> Self {
        let objects = units.iter().flat_map(|unit| &unit.objects).map(|object| (object.kind(), object)).collect();
        Self { objects, is_complete: units.iter().all(Unit::is_complete) }
    }

    fn all(&self, kind: &'a str) -> impl Iterator<Item = &'a Node> {
        self.objects.iter().filter(move |(its_kind, _)| *its_kind == kind).map(|(_, object)| *object)
    }

    fn named(&self, kind: &'a str, name: &str) -> Option<&'a Node> {
        self.all(kind).find(|object| object.name() == name)
    }
}

/// One of an app's images.
pub struct OwnImage<'a> {
    /// What fills its placeholders.
    stand_in: &'a ImageRef,
    /// If the app declares it.
    name: Option<&'a ImageName>,
    is_first: bool,
    /// Only a save knows it.
    in_group: Option<&'a AppImage>,
}

pub fn apply(unit: &Unit<'_>, tenant: &Tenant<'_>, group_images: &[AppImage]) -> Vec<Hit> {
    let hits = &mut Hits::default();
    let own = |(index, (name, stand_in))| OwnImage {
        stand_in,
        name,
        is_first: index == 0,
        in_group: group_images.get(index),
    };
    let own = Vec::from_iter(unit.source.images.iter().enumerate().map(own));
    folder::encodings(unit, hits);
    // With a file unread, what is missing may well be in it.
    if hits.0.is_empty() {
        folder::top_level(unit, hits);
        own.iter().for_each(|image| tag::check(unit, image, hits));
    }
    for failure in &unit.failures {
        match failure {
            Failure::NotChecked(_) => {}
            Failure::Broken(place, problem) => hits.add(Rule::DoesNotRender, place, problem),
            Failure::Unusable(rule, place, problem) => hits.refuse(*rule, place, problem),
        }
    }
    images::check(unit, &own, hits);
    tenancy::secrets(unit, hits);
    tenancy::namespaces(unit, hits);
    tenancy::cluster_objects(unit, tenant, hits);
    istio::keep_alive(unit, hits);
    disruption::idle_budgets(unit, tenant, hits);
    disruption::blocking_budgets(unit, tenant, hits);
    for workload in unit.objects.iter().filter_map(|object| Workload::new(object, tenant)) {
        istio::nfs(&workload, tenant, hits);
        if workload.keeps_running() {
            probes::check(&workload, hits);
        }
        if workload.has_replicas() {
            scaling::check(&workload, tenant, hits);
            disruption::check(&workload, unit, tenant, hits);
        }
    }
    std::mem::take(&mut hits.0)
}
