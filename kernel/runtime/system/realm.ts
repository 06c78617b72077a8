/** What `getRealm` and the RealmInfo component both say. There is no realm server, so its address is empty. */
export const REALM = {
  baseUrl: '',
  realmName: 'scenelink',
  networkId: 0,
  commsAdapter: 'offline',
  isPreview: true,
  isConnectedSceneRoom: false,
}
