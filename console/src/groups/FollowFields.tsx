import { useState } from "react";
import type { Follow, Group } from "../api/types";
import { SelectField, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { AddRow, RowCard } from "../ui/Rows";
import { useRows } from "../ui/useRows";
import { imageNameOf } from "./appList";
import { useText } from "./deliveryText";

/** The images whose new tags are deployed when they are pushed. */
export function FollowFields({ of: group }: { of: Group }) {
  const t = useText();
  const { rows, add, remove } = useRows(Object.entries(group.follow ?? {}));
  const followed = rows.map(({ value: [image] }) => image);
  const others = group.docker_infos.map((info) => imageNameOf(group, info)).filter((it) => !followed.includes(it));
  return (
    <>
      {rows.map(({ key, value: [image, rule] }) => (
        <RowCard
          key={key}
          title={t.following(image)}
          field={`follow.${image}`}
          removeLabel={t.stopFollowing(image)}
          remove={() => remove(key)}
        >
          <input type="hidden" name="follow" value={image} />
          <div className="columns">
            <SelectField
              name={`follow.kind.${image}`}
              label={t.followBy}
              options={["semver", "pattern"]}
              names={t.followKinds}
              defaultValue={"pattern" in rule ? "pattern" : "semver"}
            />
            <TextField
              name={`follow.rule.${image}`}
              label={t.followRule}
              help={t.followRuleHelp}
              defaultValue={"pattern" in rule ? rule.pattern : rule.semver}
              required
            />
          </div>
        </RowCard>
      ))}
      {others.length > 0 && <NewFollow key={others.join()} images={others} add={(it) => add([it, { semver: "" }])} />}
    </>
  );
}

function NewFollow({ images, add }: { images: string[]; add: (image: string) => void }) {
  const t = useText();
  const [image, setImage] = useState(images[0]!);
  return (
    <>
      <SelectField
        label={t.imageToFollow}
        help={t.followHelp}
        options={images}
        required={false}
        value={image}
        onChange={(event) => setImage(event.target.value)}
      />
      <AddRow label={t.following(image)} add={() => add(image)} />
    </>
  );
}

export function readFollow(form: Form) {
  const ruleOf = (image: string): Follow => {
    const rule = form.text(`follow.rule.${image}`);
    return form.text(`follow.kind.${image}`) === "pattern" ? { pattern: rule } : { semver: rule };
  };
  return Object.fromEntries(form.ticked("follow").map((image) => [image, ruleOf(image)]));
}
