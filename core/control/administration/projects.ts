import { invalid, UserError } from '../../base/errors.ts';
import type { Application } from '../../base/model/application.ts';
import type { AppProject } from '../../base/model/project.ts';
import type { Runtime } from '../../platform/runtime/runtime.ts';
import type { Caller } from '../access/caller.ts';
import { claimsOf, type Issued, newRecord, type TokenRequest, withoutRecord, withRecord } from '../access/issued.ts';
import { keepingTokens, tokensOf, withTokens } from '../access/project/tokens.ts';
import { requireProjectChange } from '../access/project-changes.ts';
import { signToken } from '../access/signing.ts';
import {
  admitDraft,
  changeStored,
  conflict,
  deleteObject,
  notFound,
  updateObject,
  type WriteOptions,
} from '../admission/write.ts';
import type { Config } from '../objects/config.ts';
import type { ObjectId } from '../objects/identity.ts';
import type { Stored } from '../objects/item.ts';
import { pickObjects } from '../objects/pages.ts';
import type { Found } from '../objects/read.ts';
import type { ApiCall } from './call.ts';

const idOf = (config: Config, name: string): ObjectId => ({
  kind: 'AppProject',
  namespace: config.controlNamespace,
  name,
});

export async function projectNamed(config: Config, name: string): Promise<AppProject> {
  const project = (await config.projects()).find(({ metadata }) => metadata.name === name);
  if (!project) throw notFound(idOf(config, name));
  return project;
}

/** Admits what a caller wrote, by either API, provided that the caller may grant what it changes. */
export async function admitProject(
  config: Config,
  caller: Caller,
  id: ObjectId,
  found: Found | undefined,
  draft: unknown,
): Promise<Stored> {
  const next = admitDraft(id, found, keepingTokens(found?.object, draft));
  const { main } = await config.settings();
  requireProjectChange(caller, found?.object as AppProject | undefined, next.object as AppProject, main);
  return next;
}

export async function saveProject(
  { runtime, config, caller }: ApiCall,
  name: string,
  edit: (current: AppProject | undefined, id: ObjectId) => unknown,
  options?: WriteOptions,
): Promise<AppProject> {
  const id = idOf(config, name);
  const decide = async (found: Found | undefined) =>
    admitProject(config, await caller(), id, found, await edit(found?.object as AppProject | undefined, id));
  return (await changeStored(runtime, id, decide, options)).object as AppProject;
}

export async function checkUnused(runtime: Runtime, name: string): Promise<void> {
  if (name === 'default') throw invalid("name 'default' is reserved and cannot be deleted");
  const { length: users } = await pickObjects(
    runtime,
    'Application',
    (app) => (app as Application).spec.project === name,
  );
  if (users > 0) throw invalid(`project is referenced by ${users} applications`);
}

export async function deleteProject(runtime: Runtime, config: Config, name: string): Promise<void> {
  await projectNamed(config, name);
  await checkUnused(runtime, name);
  await deleteObject(runtime, idOf(config, name));
}

async function changeTokens(
  runtime: Runtime,
  config: Config,
  { metadata }: AppProject,
  role: string,
  change: (tokens: Issued[]) => Issued[],
): Promise<void> {
  const id = idOf(config, metadata.name);
  await updateObject(runtime, id, (current) => {
    const project = current as AppProject;
    // The caller was authorised for that project, and not for a later one of the same name.
    if (project.metadata.uid !== metadata.uid) throw conflict(id);
    if (!project.spec.roles?.some(({ name }) => name === role)) {
      throw new UserError('NotFound', `project '${metadata.name}' does not have role '${role}'`);
    }
    return withTokens(project, role, change(tokensOf(project, role)));
  });
}

export async function issueRoleToken(
  runtime: Runtime,
  config: Config,
  project: AppProject,
  role: string,
  request: TokenRequest,
): Promise<string> {
  const record = newRecord(request);
  await changeTokens(runtime, config, project, role, (tokens) => withRecord(tokens, record));
  return signToken(runtime, config, claimsOf(`proj:${project.metadata.name}:${role}`, record));
}

export const revokeRoleToken = (
  runtime: Runtime,
  config: Config,
  project: AppProject,
  role: string,
  which: { id?: string; iat?: number },
): Promise<void> => changeTokens(runtime, config, project, role, (tokens) => withoutRecord(tokens, which));
