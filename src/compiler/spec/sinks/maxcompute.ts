import { choice, duration, map, secret, template, text, url } from "../option.ts";
import { sink } from "../sink.ts";

export const maxcompute = sink({
  title: "MaxComputeSinkSpec",
  type: "maxcompute",
  description: "Writes rows to MaxCompute (ODPS) tables through the batch Tunnel.",
  required: ["endpoint", "project", "table", "access_id", "access_key"],
  options: {
    endpoint: url("The API's address, such as `https://service.cn-hangzhou.maxcompute.aliyun.com/api`."),
    project: text("The project."),
    table: template("The table that a row goes to."),
    partition: map(template(), "The partition that a row goes to: each key in order, with a template for its value."),
    access_id: text("The AccessKey ID."),
    access_key: secret("The AccessKey secret."),
    security_token: secret("The STS token, where the AccessKey is a temporary one."),
    schema: text("The schema that holds the table, in a project that has schemas."),
    tunnel_endpoint: url("The Tunnel's address. Default: the one that the API names."),
    quota: text("The Tunnel quota to use, if not the shared one."),
    region: text("The region, for version 4 signatures. Default: the one in `endpoint`."),
    signature: choice(
      ["v2", "v4"],
      "How to sign every request. Default: `v4` for the API where the region is known, and otherwise `v2`.",
    ),
    timeout: duration("How long a request may go unanswered before it is tried again.", "1m"),
  },
});
