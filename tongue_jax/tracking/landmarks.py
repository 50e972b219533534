"""The anatomical landmarks of Wrench and Balch-Tomes (2022), under their DeepLabCut names."""

TONGUE_LANDMARKS = (
    "vallecula",
    "tongueRoot1",
    "tongueRoot2",
    "tongueBody1",
    "tongueBody2",
    "tongueDorsum1",
    "tongueDorsum2",
    "tongueBlade1",
    "tongueBlade2",
    "tongueTip1",
    "tongueTip2",
)
OTHER_LANDMARKS = ("hyoid", "mandible", "shortTendon")
LANDMARKS = TONGUE_LANDMARKS + OTHER_LANDMARKS
TONGUE = len(TONGUE_LANDMARKS)
