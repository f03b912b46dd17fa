//! The API's verbs, for any kind.

use std::time::Duration;

use kube::api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::{Request, Status};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tenantry_domain::clip;
use tenantry_domain::cluster::{Meta, Object};
use tenantry_domain::model::argocd::ArgoNamespace;
use tenantry_domain::model::kubernetes::Kind;

use crate::Error;

/// Leaves the API time to answer within its 29 seconds, with the reason.
const CALL_TIMEOUT: Duration = Duration::from_secs(20);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const PAGE_ITEMS: u32 = 500;

#[derive(Clone)]
pub struct Cluster {
    client: kube::Client,
    /// Where Argo CD runs, if that is another cluster.
    hub: Option<kube::Client>,
    pub(crate) argo_namespace: ArgoNamespace,
}

#[derive(Debug, Clone, Copy)]
pub enum Scope<'a> {
    /// Every namespace, or a kind that has none.
    Cluster,
    Namespace(&'a str),
}

#[derive(Deserialize)]
struct Page<T> {
    /// Null in an empty list of metadata.
    items: Option<Vec<T>>,
    metadata: PageMeta,
}

#[derive(Deserialize)]
struct PageMeta {
    #[serde(default, rename = "continue")]
    next: String,
}

#[derive(Deserialize)]
struct Described {
    metadata: Meta,
}

type Call = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

fn collection(kind: Kind, scope: Scope<'_>) -> Request {
    let api = if kind.group().is_empty() { "api" } else { "apis" };
    let namespace = if let Scope::Namespace(name) = scope { format!("namespaces/{name}/") } else { String::new() };
    Request::new(format!("/{api}/{}/{namespace}{}", kind.api_version, kind.plural))
}

/// A 404 from a proxy, or for a kind that is not installed, does not name the object.
fn is_missing(status: &Status, name: &str) -> bool {
    status.code == 404 && status.details.as_ref().is_some_and(|details| details.name == name)
}

fn client(mut config: kube::Config) -> Result<kube::Client, Error> {
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    config.try_into().map_err(|error| Error::Unusable(format!("the cluster's settings cannot be used: {error}")))
}

impl Cluster {
    pub(crate) fn new(
        own: kube::Config,
        hub: Option<kube::Config>,
        argo_namespace: ArgoNamespace,
    ) -> Result<Self, Error> {
        Ok(Self { client: client(own)?, hub: hub.map(client).transpose()?, argo_namespace })
    }

    pub(crate) fn has_hub(&self) -> bool {
        self.hub.is_some()
    }

    pub(crate) fn argocd(&self) -> Scope<'_> {
        Scope::Namespace(self.argo_namespace.as_str())
    }

    /// The cluster that Argo CD runs in, for a request that is not about its own kinds.
    pub(crate) fn at_argocd(&self) -> Self {
        Self { client: self.hub.clone().unwrap_or_else(|| self.client.clone()), ..self.clone() }
    }

    /// `None` if the cluster refuses in a way that `is_expected`.
    async fn call<T: DeserializeOwned>(
        &self,
        (kind, doing): (Kind, String),
        request: Call,
        is_expected: impl Fn(&Status) -> bool,
    ) -> Result<Option<T>, Error> {
        let (client, doing) = match self.hub.as_ref().filter(|_| kind.is_of_argocd()) {
            Some(hub) => (hub, format!("{doing} at the hub")),
            None => (&self.client, doing),
        };
        let send = async { client.request_text(request.map_err(kube::Error::BuildRequest)?).await };
        let source = match tokio::time::timeout(CALL_TIMEOUT, Box::pin(send)).await {
            // Parsed here, because kube logs a reply that it cannot parse, and that may be a Secret.
            Ok(Ok(text)) => match serde_json::from_str(&text) {
                Ok(reply) => return Ok(Some(reply)),
                Err(error) => format!("the reply is not as expected, at {}:{}", error.line(), error.column()).into(),
            },
            Ok(Err(kube::Error::Api(status))) if is_expected(&status) => return Ok(None),
            Ok(Err(kube::Error::Api(status))) => {
                return Err(Error::Refused { doing, status: status.code, message: clip(&status.message, 400) });
            }
            Ok(Err(error)) => error.into(),
            Err(elapsed) => elapsed.into(),
        };
        Err(Error::Unreachable { doing, source })
    }

    pub async fn get<T: DeserializeOwned>(&self, kind: Kind, scope: Scope<'_>, name: &str) -> Result<Option<T>, Error> {
        let request = collection(kind, scope).get(name, &GetParams::default());
        self.call((kind, format!("get {} {name}", kind.name)), request, |status| is_missing(status, name)).await
    }

    pub async fn list<T: DeserializeOwned>(&self, kind: Kind, scope: Scope<'_>) -> Result<Vec<T>, Error> {
        self.select(kind, scope, ListParams::default()).await
    }

    pub(crate) async fn select<T: DeserializeOwned>(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        selectors: ListParams,
    ) -> Result<Vec<T>, Error> {
        self.pages(kind, selectors, |params| collection(kind, scope).list(params)).await
    }

    /// Only the metadata of each object.
    pub async fn objects(&self, kind: Kind, scope: Scope<'_>) -> Result<Vec<Object>, Error> {
        let request = |params: &_| collection(kind, scope).list_metadata(params);
        let items: Vec<Described> = self.pages(kind, ListParams::default(), request).await?;
        Ok(items.into_iter().map(|item| Object { kind, meta: item.metadata }).collect())
    }

    async fn pages<T: DeserializeOwned>(
        &self,
        kind: Kind,
        selectors: ListParams,
        request: impl Fn(&ListParams) -> Call,
    ) -> Result<Vec<T>, Error> {
        let (mut items, mut params) = (Vec::new(), selectors.limit(PAGE_ITEMS));
        let is_not_installed = |status: &Status| status.code == 404 && kind.is_optional();
        while let Some(page) =
            self.call::<Page<T>>((kind, format!("list {}", kind.plural)), request(&params), is_not_installed).await?
        {
            items.extend(page.items.into_iter().flatten());
            if page.metadata.next.is_empty() {
                break;
            }
            params = params.continue_token(&page.metadata.next);
        }
        Ok(items)
    }

    /// `None` if an object of that name exists. With a `resourceVersion`, `manifest` replaces that version.
    pub(crate) async fn save<T: DeserializeOwned>(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        mut manifest: Value,
    ) -> Result<Option<T>, Error> {
        (manifest["apiVersion"], manifest["kind"]) = (kind.api_version.into(), kind.name.into());
        let (body, params) = (manifest.to_string().into_bytes(), PostParams::default());
        let name = manifest["metadata"]["name"].as_str().unwrap_or_default();
        let request = match manifest["metadata"]["resourceVersion"].is_string() {
            true => collection(kind, scope).replace(name, &params, body),
            false => collection(kind, scope).create(&params, body),
        };
        self.call((kind, format!("write {} {name}", kind.name)), request, Status::is_already_exists).await
    }

    pub(crate) async fn annotate(
        &self,
        object: (Kind, Scope<'_>, &str),
        (key, value): (&str, &str),
    ) -> Result<(), Error> {
        self.patch(object, json!({ "metadata": { "annotations": { key: value } } })).await
    }

    /// An object that is gone is left at that.
    pub async fn patch(&self, (kind, scope, name): (Kind, Scope<'_>, &str), patch: Value) -> Result<(), Error> {
        let request = collection(kind, scope).patch_metadata(name, &PatchParams::default(), &Patch::Merge(patch));
        let reply =
            self.call::<IgnoredAny>((kind, format!("patch {} {name}", kind.name)), request, |it| is_missing(it, name));
        reply.await.map(drop)
    }

    /// Whatever has become of it since it was read.
    pub async fn delete_by_name(&self, kind: Kind, scope: Scope<'_>, name: &str) -> Result<(), Error> {
        let request = collection(kind, scope).delete(name, &DeleteParams::default());
        self.call::<IgnoredAny>((kind, format!("delete {} {name}", kind.name)), request, |it| is_missing(it, name))
            .await
            .map(drop)
    }

    /// Deletes the object only if it is still as it was read. Finalizers are left to their owners.
    pub async fn delete(&self, object: &Object) -> Result<(), Error> {
        let Meta { name, namespace, uid, resource_version, .. } = &object.meta;
        let scope = if namespace.is_empty() { Scope::Cluster } else { Scope::Namespace(namespace) };
        let as_read = Preconditions { uid: Some(uid.clone()), resource_version: Some(resource_version.clone()) };
        let request = collection(object.kind, scope).delete(name, &DeleteParams::default().preconditions(as_read));
        self.call::<IgnoredAny>((object.kind, format!("delete {object}")), request, |it| is_missing(it, name))
            .await
            .map(drop)
    }
}
