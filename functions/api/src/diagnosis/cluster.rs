//! What the cluster shows: Argo CD's reports, deletions that are held up, and the events of pods and nodes.

use tenantry_cluster::{Cluster, Scope};
use tenantry_domain::cluster::Application;
use tenantry_domain::cluster::restarts::{Event, Evidence, Pod};
use tenantry_domain::describe;
use tenantry_domain::model::kubernetes::{APP_LABEL, Kind};
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::Tenant;

use super::Survey;
use crate::Api;
use crate::model::Layer;

pub const LAYERS: [Layer; 4] = [Layer::Argocd, Layer::Namespace, Layer::Pod, Layer::Node];
/// Of each layer, the latest.
const EVENTS: usize = 40;

pub async fn survey(api: &Api, tenant: &Tenant, plane: &Plane) -> Survey {
    let mut survey = Survey::default();
    let cluster = match api.ops.clusters.why_detached(plane) {
        Some(reason) => Err(reason.to_owned()),
        None => api.ops.clusters.connect(plane).await.map_err(|error| describe(&error)),
    };
    match cluster {
        Ok(cluster) => {
            let (argocd, pods) = futures::join!(argocd(&cluster, tenant), pods(&cluster, tenant));
            survey.merge(argocd);
            survey.merge(pods);
        }
        Err(reason) => LAYERS.into_iter().for_each(|layer| survey.missed(layer, &reason)),
    }
    survey
}

async fn argocd(cluster: &Cluster, tenant: &Tenant) -> Survey {
    let mut survey = Survey::default();
    let applications = survey.read(Layer::Argocd, cluster.argo_states(&[tenant]).await);
    let listed: Vec<&Application> =
        applications.iter().flatten().flat_map(|(_, it)| it.applications.values()).collect();
    let holdup = cluster.holdup(tenant, &listed).await;
    survey.findings = holdup.causes;
    if let Some(first) = holdup.unread.first() {
        survey.missed(Layer::Namespace, format!("{} reads failed, such as: {first}", holdup.unread.len()));
    }
    listed.iter().for_each(|application| describe_application(&mut survey, tenant, application));

    let is_listed = |name: &str| listed.iter().any(|application| application.metadata.name == name);
    for (dir, app) in tenant.git().applied.iter().flat_map(|applied| &applied.apps) {
        if applications.is_some() && !is_listed(&app.application) {
            survey.findings.push(format!("{dir} is on, but there is no Application {}", app.application));
        }
    }
    survey
}

fn describe_application(survey: &mut Survey, tenant: &Tenant, application: &Application) {
    let Application { metadata, status, .. } = application;
    let subject = format!("Application {}", metadata.name);
    let mut apps = tenant.git().applied.iter().flat_map(|applied| &applied.apps);
    let app = apps.find(|(_, app)| app.application == metadata.name).map(|(dir, _)| dir.as_str());
    survey.has(
        Layer::Argocd,
        app.or(metadata.label(APP_LABEL)).unwrap_or("parent Application"),
        application.condition(),
    );
    survey.saw(metadata.creation_timestamp, Layer::Argocd, format!("{subject} was created"));
    if let Some(operation) = &status.operation_state {
        let text = format!("{subject}: sync {}: {}", operation.phase, operation.message);
        survey.saw(operation.finished_at.or(operation.started_at), Layer::Argocd, text);
    }
    survey.saw(status.health.last_transition_time, Layer::Argocd, format!("{subject} became {}", status.health.status));
    survey.saw(metadata.deletion_timestamp, Layer::Argocd, format!("the deletion of {subject} began"));
    for error in application.errors() {
        survey.saw(error.last_transition_time, Layer::Argocd, format!("{subject}: {}", error.message));
    }
    if !metadata.is_deleting() {
        survey.findings.extend(application.complaint());
    }
}

async fn pods(cluster: &Cluster, tenant: &Tenant) -> Survey {
    let (mut survey, scope) = (Survey::default(), Scope::Namespace(tenant.namespace()));
    let (pods, events, workloads, node_events) = futures::join!(
        cluster.list::<Pod>(Kind::POD, scope),
        cluster.list::<Event>(Kind::EVENT, scope),
        cluster.workloads(scope),
        cluster.node_events(),
    );
    let read = survey.read(Layer::Pod, pods.and_then(|pods| Ok((pods, events?, workloads?))));
    let node_events = survey.read(Layer::Node, node_events);
    note_events(&mut survey, Layer::Node, node_events.iter().flatten().filter(|event| event.is_disruption()));
    let Some((pods, events, workloads)) = read else { return survey };
    note_events(&mut survey, Layer::Pod, events.iter().filter(|event| event.severity == "Warning" || event.is_stop()));

    if let Some(applied) = &tenant.git().applied {
        let evidence = Evidence {
            tenant: tenant.id(),
            applied,
            commit: tenant.git().last_commit.as_ref(),
            workloads: &workloads,
            pods: &pods,
            events: &events,
            node_events: node_events.as_deref(),
        };
        for (app, at, explanation) in evidence.explain() {
            survey.has(Layer::Pod, app.to_string(), "restarted");
            survey.saw(at, Layer::Pod, format!("{app} restarted"));
            survey.findings.push(explanation);
        }
    }
    survey
}

fn note_events<'a>(survey: &mut Survey, layer: Layer, events: impl Iterator<Item = &'a Event>) {
    let mut events: Vec<&Event> = events.collect();
    events.sort_by_key(|event| std::cmp::Reverse(event.at()));
    for event @ Event { involved_object: subject, reason, message, .. } in events.into_iter().take(EVENTS) {
        survey.saw(event.at(), layer, format!("{} {}: {reason}: {message}", subject.kind, subject.name));
    }
}
