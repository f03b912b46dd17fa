//! Trying a plane's branch as a change would use it.

use tenantry_domain::doctor::{Check, Defect};
use tenantry_domain::model::failure::Failure;
use tenantry_gitops::{Fault, ForgeApi};

use crate::{Error, Sources, open_branch};

/// Rival pushes that are ridden out.
const TRIES: u32 = 3;

pub struct Trial {
    pub read: Check,
    pub push: Check,
    /// The repository has no commit yet.
    pub is_empty: bool,
}

/// `no_push` is a reason not to try a push.
pub async fn try_branch(Sources { store, git, plane }: Sources<'_>, no_push: Option<&str>) -> Trial {
    let mut tries = 0;
    loop {
        let branch = match open_branch(Sources { store, git, plane }).await {
            Ok(branch) => branch,
            Err(error) => {
                let defect = match error {
                    Error::Git(error) => error.into(),
                    Error::Table(error) => Defect::from(Failure::from(&error)),
                };
                let push = Check::skipped("git push", "the repository cannot be read");
                return Trial { read: Check::of("git read", Err(defect)), push, is_empty: false };
            }
        };
        let (name, tip) = (&plane.git().branch, branch.tip());
        let (read, pushed) = match &tip {
            Some(tip) => (format!("{name} is at {tip:.7}"), format!("{name} takes a push")),
            None => (
                "the repository is empty".to_owned(),
                format!("the credential may push; a rule for {name} shows only once it exists"),
            ),
        };
        tries += 1;
        if let Some(rules) = plane.review_rules() {
            let listed = match &tip {
                Some(_) => git.ask((plane.git(), rules.forge), ForgeApi::check).await,
                None => Err(Fault::NoBranch(name.clone()).at(&plane.git().url)),
            };
            if listed.is_err() || !rules.push_rollbacks {
                let listed = listed
                    .map(|()| "the credential may list them; its right to open one shows with the first".to_owned());
                let push = Check::of("git pull requests", listed.map_err(Defect::from));
                return Trial { read: Check::of("git read", Ok(read)), push, is_empty: tip.is_none() };
            }
        }
        let push = match no_push {
            Some(reason) => Check::skipped("git push", reason),
            None => match branch.try_push().await {
                Err(error) if matches!(error.fault, Fault::Moved) && tries < TRIES => continue,
                result => Check::of("git push", result.map(|()| pushed).map_err(Defect::from)),
            },
        };
        return Trial { read: Check::of("git read", Ok(read)), push, is_empty: tip.is_none() };
    }
}
