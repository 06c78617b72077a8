import type { Provocation } from './trial.js'

/** A scene runs this code, in which `N` is the amount and `wallet(index)` an address. */
function storing(code: string, more: Partial<Provocation> = {}): Provocation {
  const prelude = `const wallet = (index) => '0x' + index.toString(16).padStart(40, '0'); const text = 'x'.repeat(100 * KB);`
  return { offer: ({ scene }, amount) => scene(`const N = ${amount}; ${prelude} ${code}`), ...more }
}

const filling = (values: string): string =>
  `for (let index = 0; index * text.length < N; index++) await ${values}.set('k' + index, text)`

export const STORAGE: Record<string, Provocation> = {
  storedValueBytes: storing(`await storage.set('k', 'x'.repeat(N))`),
  playerDataBytes: storing(filling('storage.player(wallet(1))')),
  sceneDataBytes: storing(filling('storage')),
  allDataBytes: storing(filling('storage.player(wallet(index))'), { value: 8 * 2 ** 20 }),
  keptBytes: storing(`
    const kept = await keepEntities({ components: [TextShape] })
    for (let bytes = 0; bytes < N; bytes += text.length) {
      TextShape.create(kept.add(), { text })
      await kept.saved()
    }`),
  pendingStorageBytes: storing(`times(N / KB, () => storage.get('k'))`, { value: 2 ** 20 }),
  saveMs: {
    expect: /restored an entity that nobody waited for/,
    async offer({ kernel, scene, until }, amount) {
      await scene(`
        const kept = await keepEntities({ components: [Transform] })
        if (Transform.has(kept.entity('k'))) console.log('restored an entity that nobody waited for')
        Transform.createOrReplace(kept.entity('k'))`)
      await until(() => kernel.scenes.some(({ name, ticks }) => name === 'offender' && ticks > amount / 100))
      await kernel.reload('offender')
    },
  },
}
