export const MUTANTS = {
  // Either check alone saves most objects, since an heir has usually synced first.
  'others-objects': {
    file: 'core/engine/deletion/decide.ts',
    from: /if \(heir\) return \{ handOver: heir \};|if \(ownerOf\(live, tracking\) !== name .*/g,
    to: ';',
  },
  'keep-marks': {
    file: 'core/engine/deletion/decide.ts',
    from: /return \{ keep: ('Prune=false'|'Delete=false'|HELM_KEEP) \};/g,
    to: ';',
  },
  'whole-cascade': {
    file: 'core/apps/step/delete/cascade.ts',
    from: /await this\.#carryOut\(fresh, review\);/,
    to: 'return void (await this.#carryOut(fresh.slice(1), review));',
  },
};
