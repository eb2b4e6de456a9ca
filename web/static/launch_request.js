// The launch form as a campaign request. The form asks for a user's own agent in two fields.

import { valuesOf } from "./api.js";

export function requestOf(form) {
  const { agent_target: target, ...values } = valuesOf(form);
  return target ? { ...values, agent: values.agent.replace("adk_folder", "adk") + target.trim() } : values;
}
