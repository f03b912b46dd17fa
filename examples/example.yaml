# `tenantry dev` copies this file next to the two repositories that it makes, and applies it.
- {kind: ImageSetting, id: auth, alias: 인증, is_required: true}
- {kind: ImageSetting, id: gateway, alias: API gateway, is_required: true}
- {kind: ImageSetting, id: billing, alias: 정산}
- {kind: ImageSetting, id: c2c-park, alias: 공유 주차}
- {kind: ImageSetting, id: ev-charging, alias: 전기차 충전}
---
kind: AppGroup
id: dev
env: dev
vars:
  domain: example.com
  currency: KRW
  log_level: info
  max_replicas: 4
registry:
  prefix: saas/dev/
template:
  url: ./template.git
docker_infos:
  - {repository_name: saas/dev/auth, tag: 1.0.0-RELEASE, is_use: true}
  - {repository_name: saas/dev/gateway, tag: "1.10", is_use: true}
  - {repository_name: saas/dev/portal, tag: 5.3.0, is_use: true}
  - {repository_name: saas/dev/billing, tag: 2.4.1, is_use: true}
  - {repository_name: saas/dev/c2c-park, tag: 1.0.0-RELEASE, is_use: true}
  - {repository_name: saas/dev/reports, tag: 3.0.0, is_use: true}
  - {repository_name: saas/dev/search, tag: 1.12.3, is_use: true}
  - {repository_name: saas/dev/notifier, tag: "0787849", is_use: false}
  - {repository_name: saas/dev/orders, tag: 4.1.0, is_use: true}
  - {repository_name: saas/dev/orders-migrate, tag: "41"}
# These share an image or have none, so they are switched by folder.
apps:
  - {name: orders-worker, is_use: true}
  - {name: redis, is_use: true}
---
kind: AppPlane
id: seoul
app_group: dev
git:
  url: ./tenants.git
  branch: main
---
kind: Tenant
id: tenant-a
app_plane: seoul
display_name: Tenant A
labels: {ring: canary}
---
kind: Tenant
id: tenant-b
app_plane: seoul
display_name: 고객사 B
vars: {max_replicas: 8}
---
kind: Tenant
id: tenant-c
app_plane: seoul
display_name: Tenant C
vars: {currency: USD}
