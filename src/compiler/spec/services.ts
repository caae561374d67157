import { choice, text, url } from "./option.ts";

/** Options that a service's source and its sink both have. */
export const bigQueryOptions = {
  project: text("The project. Default: that of the credentials."),
  dataset: text("The dataset."),
  location: text("The dataset's location, such as `US` or `asia-northeast1`."),
  key_file: text("A service account's JSON key. Default: application default credentials."),
  endpoint: url("The API's address, if not Google's own."),
  auth: choice(["none"], "`none` sends no credentials, for an emulator."),
};

export const s3Options = {
  bucket: text("The bucket."),
  region: text("The bucket's region. Default: as the AWS SDK finds it."),
  endpoint: url("The address of an S3-compatible server."),
};
