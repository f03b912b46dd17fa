//! The images in the pod templates of a cluster's workloads.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::application::{Application, WorkloadId};
use super::object::or_default;
use crate::manifest::images::{split, without_host};
use crate::model::failure::{Code, Failure};
use crate::model::ids::Digest;
use crate::model::image::ImageRef;
use crate::model::kubernetes::Kind;

pub type Workloads = BTreeMap<WorkloadId, Workload>;

/// An object of any kind that runs containers. Nothing else of it is kept, since its variables may be secrets.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Workload {
    metadata: Name,
    spec: Spec,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Name {
    namespace: String,
    name: String,
}

/// A pod's, or one that holds a template.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(deserialize_with = "or_default")]
    containers: Vec<Container>,
    #[serde(deserialize_with = "or_default")]
    init_containers: Vec<Container>,
    template: Option<Box<Workload>>,
    job_template: Option<Box<Workload>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Container {
    name: String,
    image: String,
}

impl Workload {
    pub fn id(&self, kind: Kind) -> WorkloadId {
        WorkloadId { kind, namespace: self.metadata.namespace.clone(), name: self.metadata.name.clone() }
    }

    fn containers(&self) -> Vec<&Container> {
        let Spec { containers, init_containers, template, job_template } = &self.spec;
        let nested = template.iter().chain(job_template).flat_map(|template| template.containers());
        containers.iter().chain(init_containers).chain(nested).collect()
    }
}

impl Application {
    /// The first of its containers that has the repository of `wanted`, and would run something else.
    ///
    /// An object that `workloads` lack is passed over: it is a Job that was cleaned up, or else Argo CD misses it too.
    pub fn wrong_image(&self, wanted: &ImageRef, workloads: &Workloads) -> Option<Failure> {
        let is_wrong = |container: &&Container| {
            let (repository, tag, digest) = split(&container.image);
            without_host(repository) == without_host(&wanted.repository)
                && (tag != wanted.tag.as_str() || digest != wanted.digest.as_ref().map_or("", Digest::as_str))
        };
        self.workloads().into_iter().find_map(|id| {
            let Container { name, image } = workloads.get(&id)?.containers().into_iter().find(is_wrong)?;
            let (kind, tag) = (id.kind.name, wanted.short_tag());
            Some(Failure::new(
                Code::WrongImage,
                format!("container {name} of {kind} {} runs {image}, not the tag {tag}", id.name),
                format!(
                    "Take out what overrides it: in {}, in Application {}, or in the cluster. Then retry.",
                    self.path(),
                    self.metadata.name
                ),
            ))
        })
    }
}
