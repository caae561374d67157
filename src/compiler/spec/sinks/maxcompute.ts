import { map, secret, template, text, url } from "../option.ts";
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
  },
});
