//! Reaching an EKS cluster as the function's role, or as one that it assumes.

use std::time::{Duration, SystemTime};

use aws_config::sts::AssumeRoleProvider;
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sdk_eks::error::ProvideErrorMetadata;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_types::SdkConfig;
use aws_types::region::Region;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use kube::Config;
use tenantry_domain::cluster::Address;
use tenantry_domain::describe;

use crate::Error;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The function's settings, with the cluster's region and role.
async fn settings(own: &SdkConfig, address: Address<'_>) -> Result<SdkConfig, Error> {
    let mut settings = own.to_builder();
    if let Some(region) = address.region {
        settings.set_region(Region::new(region.to_string()));
    }
    if let Some(role) = address.role_arn {
        let provider = AssumeRoleProvider::builder(role.as_str()).session_name("tenantry").configure(own).build().await;
        let keys = provider.provide_credentials().await.map_err(|error| match describe(&error) {
            cause if cause.contains("AccessDenied") => Error::Unusable(format!(
                "the role {role} cannot be assumed; it must be in cluster_role_arns, and trust the roles of api and argocd-sync"
            )),
            _ => Error::Unreachable { doing: format!("assume {role}"), source: error.into() },
        })?;
        settings.set_credentials_provider(Some(SharedCredentialsProvider::new(keys)));
    }
    Ok(settings.build())
}

pub async fn config(own: &SdkConfig, name: &str, address: Address<'_>) -> Result<Config, Error> {
    let aws = &Box::pin(settings(own, address)).await?;
    let unreachable = |source: Cause| Error::Unreachable { doing: format!("look up {name} in EKS"), source };
    let reply = match aws_sdk_eks::Client::new(aws).describe_cluster().name(name).send().await {
        Err(error) if matches!(error.code(), Some("ResourceNotFoundException" | "AccessDeniedException")) => {
            let message = error.message().unwrap_or_default();
            return Err(Error::Unusable(format!("the EKS cluster {name} cannot be described: {message}")));
        }
        reply => reply.map_err(|error| unreachable(error.into()))?,
    };
    let connect = async {
        let cluster = reply.cluster.ok_or("the reply has no cluster")?;
        let authority = cluster.certificate_authority.and_then(|it| it.data).ok_or("it has no certificate yet")?;
        let certificates = pem::parse_many(BASE64_STANDARD.decode(authority)?)?;
        let keys = aws.credentials_provider().ok_or("the function has no role")?.provide_credentials().await?;
        let region = aws.region().ok_or("the function has no region")?;

        let mut config = Config::new(cluster.endpoint.ok_or("it has no endpoint yet")?.parse()?);
        config.root_cert = Some(certificates.into_iter().map(pem::Pem::into_contents).collect());
        config.auth_info.token = Some(token(name, region.as_ref(), keys, SystemTime::now())?.into());
        Ok(config)
    };
    connect.await.map_err(unreachable)
}

/// A presigned STS call, which the cluster makes to learn who we are. EKS takes it for 15 minutes, whatever
/// expiry it names.
fn token(cluster: &str, region: &str, keys: Credentials, now: SystemTime) -> Result<String, Cause> {
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    let mut url: url::Url =
        format!("https://sts.{region}.{domain}/?Action=GetCallerIdentity&Version=2011-06-15").parse()?;
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(Duration::from_secs(60));
    let identity = keys.into();
    let params = SigningParams::builder().identity(&identity).region(region).name("sts").time(now).settings(settings);
    let headers = [("x-k8s-aws-id", cluster)].into_iter();
    let request = SignableRequest::new("GET", url.to_string(), headers, SignableBody::Bytes(&[]))?;
    url.query_pairs_mut().extend_pairs(sign(request, &params.build()?.into())?.output().params());
    Ok(format!("k8s-aws-v1.{}", BASE64_URL_SAFE_NO_PAD.encode(url.as_str())))
}
