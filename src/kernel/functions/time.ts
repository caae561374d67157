import { isKnownZone, type Zone, zoneNamed } from "../time/zone.ts";
import { raise } from "./values.ts";

export function timeZone(name: string): Zone | null {
  return isKnownZone(name) ? zoneNamed(name) : raise("the time zone is not known");
}
