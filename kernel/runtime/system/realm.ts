/** What `getRealm` and the RealmInfo component both say. There is no realm server, so its address is empty. */
export const REALM = {
  baseUrl: '',
  realmName: 'scenelink',
  networkId: 0,
  commsAdapter: 'offline',
  isPreview: true,
  isConnectedSceneRoom: false,
}

/** A scene in a folder has no deployment, and so no entity id but this. */
export const sceneIdOf = ({ name }: { name: string }): string => `urn:scenelink:scene:${encodeURIComponent(name)}`
