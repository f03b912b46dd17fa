//! Telling a Git host's webhook from anyone else's request.

use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::HeaderMap;
use sha2::Sha256;
use tenantry_domain::model::git::Forge;

/// It takes the same time whichever byte is wrong.
pub fn is_genuine(forge: Forge, secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    let header = |name| headers.get(name).map(|value| value.as_bytes()).unwrap_or_default();
    let Ok(keyed) = Hmac::<Sha256>::new_from_slice(secret.as_bytes()) else { return false };
    let (signed, signature) = match forge {
        // GitLab sends the secret itself.
        Forge::Gitlab => {
            (secret.as_bytes(), keyed.clone().chain_update(header("x-gitlab-token")).finalize().into_bytes().to_vec())
        }
        Forge::Github | Forge::Gitea => {
            let digits = header("x-hub-signature-256").strip_prefix(b"sha256=").unwrap_or_default();
            (body, hex::decode(digits).unwrap_or_default())
        }
    };
    keyed.chain_update(signed).verify_slice(&signature).is_ok()
}
