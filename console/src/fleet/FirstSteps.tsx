import { useGroups } from "../api/queries";
import type { Plane } from "../api/types";
import { useCan } from "../auth/session";
import { NewGroupButton } from "../groups/NewGroupDialog";
import { NewPlaneButton } from "../planes/PlaneDialog";
import { NewTenantButton } from "../tenants/TenantDialog";
import { Icon } from "../ui/Icon";
import { Loaded } from "../ui/Loaded";
import { useText } from "./text";

/** What the fleet shows until it has a tenant. */
export function FirstSteps({ planes }: { planes: Plane[] }) {
  const t = useText();
  const can = useCan();
  const steps = [
    {
      title: t.groupStep,
      help: t.groupStepHelp,
      button: can("save_groups") && can("set_sources") && <NewGroupButton />,
    },
    {
      title: t.planeStep,
      help: t.planeStepHelp,
      button: can("manage_planes") && can("set_sources") && <NewPlaneButton />,
    },
    {
      title: t.tenantStep,
      help: t.tenantStepHelp,
      button: can("manage_tenants", "create_tenants") && <NewTenantButton planes={planes} />,
    },
  ];
  return (
    <Loaded query={useGroups()}>
      {(groups) => {
        const next = planes.length > 0 ? 2 : groups.length > 0 ? 1 : 0;
        return (
          <ol className="card entries steps">
            {steps.map(({ title, help, button }, index) => (
              <li key={index} aria-current={index === next ? "step" : undefined}>
                <span className={`step-number ${index < next ? "good" : ""}`} aria-hidden>
                  {index < next ? <Icon name="check" /> : index + 1}
                </span>
                <div>
                  <h2>{title}</h2>
                  <p className="muted">{help}</p>
                </div>
                {index < next && <span className="badge good">{t.done}</span>}
                {index === next && (button || <small>{t.needsRole}</small>)}
              </li>
            ))}
          </ol>
        );
      }}
    </Loaded>
  );
}
