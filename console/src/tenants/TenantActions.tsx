import type { Tagged } from "../api/client";
import type { Group, Tenant } from "../api/types";
import { useCan } from "../auth/session";
import { DialogButton } from "../ui/Dialog";
import { ForgetButton } from "../upkeep/Adoption";
import { CallOffButton } from "./CallOffButton";
import { OffboardDialog } from "./OffboardDialog";
import { PinDialog } from "./Pin";
import { SuspensionDialog } from "./Suspension";
import { EditTenantDialog } from "./TenantDialog";
import { TenantRollbackDialog } from "./TenantRollbackDialog";
import { TenantUpgradeDialog } from "./TenantUpgradeDialog";
import { useText } from "./text";
import { ValuesDialog } from "./ValuesDialog";
import { WindowDialog } from "./Window";

export function TenantActions({ tenant, group }: { tenant: Tagged<Tenant>; group?: Group }) {
  const t = useText();
  const can = useCan(group?.id);
  const { action, pin, suspension, rollback_to, target_version } = tenant.value;
  if (action === "offboarding") return can("manage_tenants") && <CallOffButton tenant={tenant.value} />;
  const upgrade = (
    <DialogButton
      label={`${t.upgrade}…`}
      hidden={!can("propagate") || !!pin || !!suspension}
      dialog={(close) => <TenantUpgradeDialog tenant={tenant} close={close} />}
    />
  );
  if (!can("manage_tenants")) return upgrade;
  return (
    <>
      <DialogButton label={t.edit} dialog={(close) => <EditTenantDialog tenant={tenant} close={close} />} />
      <DialogButton label={`${t.values}…`} dialog={(close) => <ValuesDialog {...{ tenant, group, close }} />} />
      <DialogButton label={`${t.window}…`} dialog={(close) => <WindowDialog tenant={tenant} close={close} />} />
      {upgrade}
      <DialogButton
        label={`${pin ? t.unpin : t.pin}…`}
        dialog={(close) => <PinDialog tenant={tenant} close={close} />}
      />
      <DialogButton
        label={`${suspension ? t.resume : t.suspend}…`}
        look={suspension ? undefined : "risky"}
        dialog={(close) => <SuspensionDialog tenant={tenant} close={close} />}
      />
      <DialogButton
        label={`${t.rollBack}…`}
        look="risky"
        hidden={!!suspension || (!rollback_to && (target_version ?? 1) <= 1)}
        dialog={(close) => <TenantRollbackDialog tenant={tenant} close={close} />}
      />
      <ForgetButton tenant={tenant} />
      <DialogButton
        label={t.offboard}
        look="risky"
        dialog={(close) => <OffboardDialog tenant={tenant} close={close} />}
      />
    </>
  );
}
