export type Match = "exact" | "prefix" | "cidr";
