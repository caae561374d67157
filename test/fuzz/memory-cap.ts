import { afterEach, expect } from "vitest";

/** For the whole process, the test runner included. */
const MEGABYTES = 1000;

afterEach(() => expect(process.resourceUsage().maxRSS / 1024, "peak memory in MB").toBeLessThan(MEGABYTES));
