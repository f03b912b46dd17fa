//! Trying a plane's Git, cluster and Argo CD as Tenantry uses them. Nothing is changed.

use futures::future::try_join_all;
use tenantry_cluster::{Cluster, Right, Scope};
use tenantry_domain::cluster::{
    ARGOCD_NAMESPACE, Kind, TENANT_ROLE, bootstrap_advice, project_name, rights_advice, root_name,
};
use tenantry_domain::git::Transport;
use tenantry_domain::plane::Plane;
use tenantry_domain::{describe, join};

use crate::Api;
use crate::model::{Check, CheckStatus};

/// A failed check's detail and fix.
struct Defect(String, String);

fn check(name: &str, result: Result<String, Defect>) -> Check {
    let (status, detail, fix) = match result {
        Ok(detail) => (CheckStatus::Passed, detail, None),
        Err(Defect(detail, fix)) => (CheckStatus::Failed, detail, Some(format!("{fix}."))),
    };
    Check { name: name.to_owned(), status, detail, fix }
}

fn skipped(name: &str, reason: &str) -> Check {
    Check { name: name.to_owned(), status: CheckStatus::Skipped, detail: reason.to_owned(), fix: None }
}

pub async fn run(api: &Api, plane: &Plane) -> Vec<Check> {
    let (git, cluster) = futures::join!(Box::pin(git(api, plane)), Box::pin(cluster(api, plane)));
    git.into_iter().chain(cluster).collect()
}

async fn git(api: &Api, plane: &Plane) -> [Check; 2] {
    let git = plane.git();
    let defect = |error: tenantry_gitops::Error| Defect(describe(&error), error.fault.fix().to_owned());
    let read = api.git.open_branch(git).await.map_err(defect).map(|branch| match branch.tip() {
        Some(tip) => format!("{} is at {tip:.7}", git.branch),
        None => "the repository is empty".to_owned(),
    });
    let is_codecommit = git.url.as_str().starts_with("https://git-codecommit");
    let push = match git.url.transport() {
        _ if read.is_err() => skipped("git push", "the repository cannot be read"),
        Transport::Path(_) => skipped("git push", "the repository is at a path"),
        Transport::Http(_) if is_codecommit => {
            skipped("git push", "only the role of git-update may push to CodeCommit")
        }
        Transport::Http(_) => {
            let detail = "the host lets the credential push; a branch's protection shows only at a push";
            check("git push", api.git.try_push(&git.url).await.map(|()| detail.to_owned()).map_err(defect))
        }
    };
    [check("git read", read), push]
}

async fn cluster(api: &Api, plane: &Plane) -> Vec<Check> {
    let skip = |names: &[&str], reason| names.iter().map(|name| skipped(name, reason)).collect::<Vec<_>>();
    if let Some(reason) = api.clusters.why_detached(plane) {
        return skip(&["cluster", "argocd project", "argocd root"], reason);
    }
    let access = async {
        let cluster = api.clusters.connect(plane).await.map_err(|error| refusal(&error, plane))?;
        rights(&cluster, plane).await.map(|()| cluster)
    };
    match access.await {
        Ok(cluster) => vec![
            check("cluster", Ok("the API can reach it, and has the rights that Tenantry needs".to_owned())),
            check("argocd project", project(&cluster, plane).await),
            check("argocd root", root(&cluster, plane).await),
        ],
        Err(defect) => {
            let rest = skip(&["argocd project", "argocd root"], "the cluster check failed");
            [check("cluster", Err(defect))].into_iter().chain(rest).collect()
        }
    }
}

fn refusal(error: &tenantry_cluster::Error, plane: &Plane) -> Defect {
    Defect(describe(error), error.fix(&plane.id))
}

async fn rights(cluster: &Cluster, plane: &Plane) -> Result<(), Defect> {
    let right = |verb, kind, scope| Right { verb, kind, scope, name: None };
    let argocd = Scope::Namespace(ARGOCD_NAMESPACE);
    let mut needed = vec![
        right("get", Kind::APP_PROJECT, argocd),
        right("get", Kind::VOLUME, Scope::Cluster),
        right("create", Kind::ROLE_BINDING, Scope::Cluster),
        Right { name: Some(TENANT_ROLE), ..right("bind", Kind::CLUSTER_ROLE, Scope::Cluster) },
    ];
    needed.extend(["get", "list", "patch"].map(|verb| right(verb, Kind::APPLICATION, argocd)));
    needed.extend(["get", "patch"].map(|verb| right(verb, Kind::APPLICATION_SET, argocd)));
    needed.extend(["get", "create", "delete"].map(|verb| right(verb, Kind::NAMESPACE, Scope::Cluster)));
    let listed = Kind::WORKLOADS.into_iter().chain(Kind::BLOCKERS).chain([Kind::EVENT]);
    needed.extend(listed.map(|kind| right("list", kind, Scope::Cluster)));

    let answers = try_join_all(needed.iter().map(|&right| cluster.may(right))).await;
    let lacking = needed.iter().zip(answers.map_err(|error| refusal(&error, plane))?).filter(|(_, may)| !may);
    let lacking = join(lacking.map(|(right, _)| format!("{} {}", right.verb, right.kind.plural)));
    if lacking.is_empty() {
        return Ok(());
    }
    Err(Defect(format!("Tenantry may not {lacking}"), rights_advice(&plane.id)))
}

async fn project(cluster: &Cluster, plane: &Plane) -> Result<String, Defect> {
    let (name, url) = (project_name(&plane.id), plane.git().url.as_str());
    let defect = |detail| Err(Defect(detail, bootstrap_advice(&plane.id)));
    match cluster.project(&name).await.map_err(|error| refusal(&error, plane))? {
        None => defect(format!("there is no AppProject {name}")),
        Some(project) if project["spec"]["sourceRepos"].as_array().is_none_or(|it| !it.contains(&url.into())) => {
            defect(format!("AppProject {name} does not list {url}"))
        }
        Some(_) => Ok(format!("AppProject {name} allows the repository")),
    }
}

async fn root(cluster: &Cluster, plane: &Plane) -> Result<String, Defect> {
    let (name, git) = (root_name(&plane.id), plane.git());
    let Some(root) = cluster.application_set(&name).await.map_err(|error| refusal(&error, plane))? else {
        return Err(Defect(format!("there is no ApplicationSet {name}"), bootstrap_advice(&plane.id)));
    };
    let generator = &root.spec["generators"][0]["git"];
    let found = [&generator["repoURL"], &generator["revision"], &generator["directories"][0]["path"]];
    if found.map(serde_json::Value::as_str)
        != [git.url.as_str(), git.branch.as_str(), &format!("{}/*", git.path)].map(Some)
    {
        return Err(Defect(format!("ApplicationSet {name} reads another place in Git"), bootstrap_advice(&plane.id)));
    }
    match root.error() {
        Some(error) => {
            let fix =
                "See that Argo CD can reach the repository, and has a repository Secret for it in the namespace argocd";
            Err(Defect(format!("ApplicationSet {name}: {error}"), fix.into()))
        }
        None if root.was_reconciled() => Ok(format!("ApplicationSet {name} reads the repository")),
        None => Err(Defect(
            format!("Argo CD has not looked at ApplicationSet {name}"),
            "See that argocd-applicationset-controller is running".into(),
        )),
    }
}
