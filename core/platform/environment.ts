import { z } from 'zod';
import { validated } from '../base/errors.ts';

const name = z.string().min(1);

/** What a deployment tells each function. `infra/` fills it in, on AWS and on one machine alike. */
const environmentSchema = z.object({
  DRIFTLESS_TABLE: name,
  DRIFTLESS_RENDER_QUEUE: name,
  DRIFTLESS_RECONCILE_QUEUE: name,
  /** The operator's commands send nothing to it, and go without. */
  DRIFTLESS_NOTIFY_QUEUE: z.string().default(''),
  /** Set on `api`. */
  DRIFTLESS_RENDER_DEAD_LETTERS: name.optional(),
  DRIFTLESS_RECONCILE_DEAD_LETTERS: name.optional(),
  DRIFTLESS_NOTIFY_DEAD_LETTERS: name.optional(),
  /** Set on the functions that invoke them. */
  DRIFTLESS_RENDER_FUNCTION: name.optional(),
  DRIFTLESS_RECONCILE_FUNCTION: name.optional(),
  DRIFTLESS_GATEWAY_FUNCTION: name.optional(),
  DRIFTLESS_WATCH_FUNCTION: name.optional(),
  DRIFTLESS_PLUGIN_FUNCTION: name.optional(),
  /** Set on `api` behind CloudFront, which replaces the host that the client asked for. */
  DRIFTLESS_URL: z.url().optional(),
  /** Set on `api`, unless its own server also passes webhooks to `webhook`. */
  DRIFTLESS_WEBHOOK_URL: z.url().optional(),
  /** One of these two: a KMS key's ARN, or the path of a file with 32 random bytes. */
  DRIFTLESS_KMS_KEY: name.optional(),
  DRIFTLESS_KEY_FILE: name.optional(),
  /** The classes of data that the key file opens for this function, as its IAM role would. */
  DRIFTLESS_KEY_CLASSES: z.string().optional(),
  /** On one machine: where DynamoDB, SQS and Lambda answer, and this function's access key there. */
  DRIFTLESS_AWS_ENDPOINT: name.optional(),
  DRIFTLESS_AWS_ACCESS_KEY: name.optional(),
  /** The most by which two functions' clocks may differ. On one machine they share a clock, and this is 0. */
  DRIFTLESS_CLOCK_SKEW_MS: z.coerce.number().int().min(0).default(5000),
  DRIFTLESS_DRIFT: z.enum(['watch', 'poll']).default('watch'),
  DRIFTLESS_WATCH_SHARDS: z.coerce.number().int().min(1).default(1),
  DRIFTLESS_CONTROL_NAMESPACE: name.default('argocd'),
  /** The name of the registered cluster that `https://kubernetes.default.svc` stands for. */
  DRIFTLESS_HOME_CLUSTER: name.default('in-cluster'),
  /** Set on `notify`: the ARNs of the queues that notifications may reach with the function's own role. */
  DRIFTLESS_SQS_QUEUES: z.string().default(''),
  /** Paths of the programs. Without them, PATH is searched. */
  DRIFTLESS_HELM: name.optional(),
  DRIFTLESS_HELM3: name.optional(),
  DRIFTLESS_HELM4: name.optional(),
  DRIFTLESS_KUSTOMIZE: name.optional(),
  /** The folder of the config management plugins. */
  DRIFTLESS_PLUGINS: z.string().optional(),
  /** First values, read only when the installation is created. */
  DRIFTLESS_ADMIN_PASSWORD: z.string().optional(),
  DRIFTLESS_WEBHOOK_SECRET: z.string().optional(),
});

export type Environment = z.infer<typeof environmentSchema>;
export type Variables = Record<string, string | undefined>;

export const readEnvironment = (variables: Variables): Environment =>
  validated(environmentSchema, variables, 'the environment');
