//! Trying a plane's Git, cluster and Argo CD as Tenantry uses them. Nothing is changed.

use tenantry_cluster::Cluster;
use tenantry_domain::cluster::bootstrap_advice;
use tenantry_domain::doctor::{Check, Defect};
use tenantry_domain::model::argocd::Destination;
use tenantry_domain::model::kubernetes::{lists_root_name, project_name, root_name};
use tenantry_domain::plane::Plane;
use tenantry_planner::{Trial, try_branch};

use crate::Api;

pub async fn run(api: &Api, plane: &Plane) -> Vec<Check> {
    let is_codecommit = plane.git().url.as_str().starts_with("https://git-codecommit");
    let no_push = is_codecommit.then_some("only the role of git-update may push to CodeCommit; run `tenantry doctor`");
    let Trial { read, push, is_empty } = Box::pin(try_branch(api.ops.sources(plane), no_push)).await;
    [read, push].into_iter().chain(Box::pin(cluster(api, plane, is_empty)).await).collect()
}

async fn cluster(api: &Api, plane: &Plane, is_git_empty: bool) -> Vec<Check> {
    let skip = |names: &[&str], reason| names.iter().map(|name| Check::skipped(*name, reason)).collect::<Vec<_>>();
    if let Some(reason) = api.ops.clusters.why_detached(plane) {
        return skip(&["cluster", "argocd project", "argocd root"], reason);
    }
    match api.ops.clusters.connect_with_rights(plane).await {
        Ok(cluster) => {
            let reached = if plane.hub().is_some() { "it and the hub" } else { "it" };
            let mut checks = vec![
                Check::of(
                    "cluster",
                    Ok(format!("the API can reach {reached}, and has the rights that Tenantry needs")),
                ),
                Check::of("argocd project", project(&cluster, plane).await),
                Check::of("argocd root", root(&cluster, plane, root_name(&plane.id), is_git_empty).await),
            ];
            if plane.hub().is_some() {
                let name = lists_root_name(&plane.id);
                checks.push(Check::of("argocd lists", root(&cluster, plane, name, is_git_empty).await));
            }
            checks
        }
        Err(defect) => {
            let rest = skip(&["argocd project", "argocd root"], "the cluster check failed");
            [Check::of("cluster", Err(defect))].into_iter().chain(rest).collect()
        }
    }
}

async fn project(cluster: &Cluster, plane: &Plane) -> Result<String, Defect> {
    let (name, url) = (project_name(&plane.id), plane.git().url.as_str());
    let destination = plane.argo_site().destination;
    let defect = |detail| Err(Defect::new(detail, bootstrap_advice(&plane.id)));
    match cluster.project(&name).await.map_err(|error| error.defect(&plane.id))? {
        None => defect(format!("there is no AppProject {name}")),
        Some(project) if project["spec"]["sourceRepos"].as_array().is_none_or(|it| !it.contains(&url.into())) => {
            defect(format!("AppProject {name} does not list {url}"))
        }
        Some(project) if !lists(&project["spec"]["destinations"], &destination) => {
            defect(format!("AppProject {name} does not list the destination {destination}"))
        }
        Some(_) => Ok(format!("AppProject {name} allows the repository")),
    }
}

fn lists(destinations: &serde_json::Value, wanted: &Destination) -> bool {
    destinations
        .as_array()
        .into_iter()
        .flatten()
        .any(|it| it[wanted.key()] == wanted.as_str() || it[wanted.key()] == "*")
}

async fn root(cluster: &Cluster, plane: &Plane, name: String, is_git_empty: bool) -> Result<String, Defect> {
    let git = plane.git();
    let Some(root) = cluster.application_set(&name).await.map_err(|error| error.defect(&plane.id))? else {
        return Err(Defect::new(format!("there is no ApplicationSet {name}"), bootstrap_advice(&plane.id)));
    };
    let generator = &root.spec["generators"][0]["git"];
    let found = [&generator["repoURL"], &generator["revision"], &generator["directories"][0]["path"]];
    if found.map(serde_json::Value::as_str)
        != [git.url.as_str(), git.branch.as_str(), &format!("{}/*", git.path)].map(Some)
    {
        return Err(Defect::new(
            format!("ApplicationSet {name} reads another place in Git"),
            bootstrap_advice(&plane.id),
        ));
    }
    match root.error() {
        Some(error) if is_git_empty && error.contains("repository is empty") => {
            Ok(format!("ApplicationSet {name} reaches the repository, which is empty"))
        }
        Some(error) => {
            let fix = "See that Argo CD can reach the repository, and has a repository Secret for it in its namespace";
            Err(Defect::new(format!("ApplicationSet {name}: {error}"), fix))
        }
        None if root.was_reconciled() => Ok(format!("ApplicationSet {name} reads the repository")),
        None => Err(Defect::new(
            format!("Argo CD has not looked at ApplicationSet {name}"),
            "See that argocd-applicationset-controller is running",
        )),
    }
}
