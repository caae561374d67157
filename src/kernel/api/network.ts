export { isInNetwork, maskAddress, network } from "../functions/addresses.ts";
export { netHost, netPublicSuffix, netRegDomain } from "../functions/domains.ts";
export { urlDecode, urlParam, urlPath } from "../functions/urls.ts";
export { isBot, userAgent } from "../functions/user-agents.ts";
export { loadingFirst } from "../lookups/file.ts";
export { maxMindFile, maxMindFinder } from "../lookups/maxmind.ts";
export { tableFile } from "../lookups/read-table.ts";
export { tableFinder } from "../lookups/table.ts";
