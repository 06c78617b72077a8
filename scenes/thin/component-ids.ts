// The core components that a thin scene has to know, by their ids in Decentraland's protocol. It passes the others on.

export const MATERIAL = 1017
export const TEXT_SHAPE = 1030
export const UI_TRANSFORM = 1050
export const UI_TEXT = 1052
export const UI_BACKGROUND = 1053
export const UI_CANVAS_INFORMATION = 1054
export const POINTER_EVENTS_RESULT = 1063
export const RAYCAST = 1067
export const CAMERA_MODE = 1072
export const POINTER_LOCK = 1074
export const MAIN_CAMERA = 1075
export const VIRTUAL_CAMERA = 1076
export const LIGHT_SOURCE = 1079
export const AVATAR_SHAPE = 1080
export const AVATAR_BASE = 1087
export const AVATAR_EMOTE_COMMAND = 1088
export const PLAYER_IDENTITY_DATA = 1089
export const BILLBOARD = 1090
export const AVATAR_EQUIPPED_DATA = 1091
export const UI_INPUT_RESULT = 1095
export const UI_DROPDOWN_RESULT = 1096
export const MAP_PIN = 1097
export const GLTF_NODE_MODIFIERS = 1099
export const TWEEN = 1102
export const TOUCH_SCREEN_CONTROLS = 1218
