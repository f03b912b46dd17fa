//! This function's part of `tenantry doctor`: a build that plans the default tenant root, and makes nothing.

use tenantry_domain::build_order::Order;
use tenantry_domain::describe;
use tenantry_domain::doctor::{Check, Defect, Link, Probe};
use tenantry_domain::model::ids::ProbeId;
use tenantry_domain::run::Next;
use tenantry_store::Error;

use crate::builds::{self, Progress, RAISE_THE_QUOTA, Start};
use crate::{Builds, Provision};

enum Look {
    Running(String),
    Ended(Result<String, Defect>),
}

impl Provision {
    pub(crate) async fn probe(&self, id: &ProbeId) -> Result<Next, Error> {
        let Some(probe) = self.store.probe(id).await?.filter(|probe| probe.due == Some(Link::Build)) else {
            return Ok(Probe::next(None));
        };
        let name = Link::Build.name();
        let check = match &self.builds {
            _ if !probe.wants_build => Check::skipped(name, "none was asked for"),
            Builds::Processes(_) => Check::skipped(name, "local mode has no CodeBuild"),
            Builds::CodeBuild(_) => match self.look_at_build(&probe).await {
                Ok(Look::Running(build)) => {
                    let probe = self.store.update_probe(id, |probe| probe.build = Some(build.clone())).await?;
                    return Ok(Probe::next(probe.as_ref()));
                }
                Ok(Look::Ended(result)) => Check::of(name, result),
                Err(error) => {
                    let fix = "Check CodeBuild, and the role of provision";
                    Check::of(name, Err(Defect::new(describe(&error), fix)))
                }
            },
        };
        let checks = [check];
        Ok(Probe::next(self.store.update_probe(id, |probe| probe.sign(Link::Build, &checks)).await?.as_ref()))
    }

    async fn look_at_build(&self, probe: &Probe) -> Result<Look, builds::Error> {
        let Some(build) = probe.build.clone() else {
            return Ok(match self.builds.start(probe.id.as_str(), &Order::probe(), false).await? {
                Start::Started(build) => Look::Running(build),
                Start::QueueFull(queue) => Look::Ended(Err(Defect::new(
                    queue.cause,
                    format!("Wait until fewer builds run, if any does. {RAISE_THE_QUOTA}"),
                ))),
                Start::Refused(failure) => Look::Ended(Err(failure.into())),
            });
        };
        Ok(match self.builds.progress(vec![build.clone()]).await?.remove(&build) {
            None | Some(Progress::Running) => Look::Running(build),
            Some(Progress::Ended(Ok(_))) => Look::Ended(Ok("it locked a state, and planned the tenant root".into())),
            Some(Progress::Ended(Err(failure))) => Look::Ended(Err(failure.into())),
        })
    }
}
