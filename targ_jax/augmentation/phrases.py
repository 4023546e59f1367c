"""Model-written stock phrases, from which `synthetic` makes dialogues about any knowledge.

{name} is a topic's name and {kind} its kind ("hotel" in "hotel: Heron Lodge"). Each of a|b|c in
brackets is as likely as the others.
"""

USER_OPENINGS = (
    "[Hi, |Hello, |Thanks. |||]I[ need|'m looking for| would like| want| also need] a {kind}"
    "[| please| for {day}| nearby| that is not too expensive].",
    "[Can|Could] you [help me find|recommend|suggest|book me|get me] a {kind}[| for {day}]?",
)
USER_NAMINGS = (
    "[I'm looking for|I need information on|Tell me about|I was told to try|Let's go with] {name}.",
    "{name} [sounds good|will do|please].",
)
SYSTEM_NAMINGS = (
    "[I recommend|How about|I have found|You could try|There is] {name}. [Shall I go ahead?||]",
    "[{name} is a good choice|You are booked at {name}|{name} would suit you]. [Anything else?|]",
)
SYSTEM_TURNS = (
    "[Certainly|Sure|Of course|All right]. [What do you have in mind|When would that be]?",
    "[That is done|All set|It is confirmed]. Your [reference|order] number is {number}{number}.",
    "[Your|The] {kind} is [booked|arranged|available] for {day} at {time}. [Anything else?|]",
    "[Is there anything else|What else] [I can help with|you need|you would like to know]?",
)

QUESTION_FRAMES = (
    *("{text}",) * 4,
    "[Thanks.|Great.|Okay,|Yes please.|Before I decide,|One more thing:|Also,|Sounds good.] {text}",
    "[I was wondering,|Can you tell me|Do you know|I'd like to know|Could you check] {text}",
    "{text} [Thanks.|That matters to me.|I need to know first.|Just checking.]",
)
KIND_FRAMES = ("{text} [at|on|for|in|with] [the|this|my] {kind}[||| booking| later]?",)
KEYWORD_FRAMES = (
    "[What about|Is there|Do they have|Tell me about|How does it work with|Can I get] {text}?",
    "[I need to know about|I have a question about|What do I do about|What if] {text}",
)

# A user's turns and the system's, which name something without making it the subject.
ASIDES = (
    ("[It is for|I'll be coming from|I need to get to|It should be near] {name}.",),
    ("[All set|It is arranged] [for|from|to] {name} at {time}.", *SYSTEM_TURNS[:2]),
)

# Turns that no body of knowledge answers: courtesies, instructions, details, and other subjects.
OTHER_TURNS = (
    *USER_OPENINGS * 2,
    *USER_NAMINGS,
    "[Hello|Hi there|Good morning|Hey, how are you?|Hello, can you help me?]",
    "[No, |Great, |Perfect. ||][thanks|thank you|thanks a lot][| for your help]. [Goodbye.|Bye!|]",
    "[No|Nope|Yes|Okay|I think], that['s all| is everything| will be it][| I need| for today].",
    "[Yes|Sure|Okay|No|Yes please|Not yet][|, that works|, that sounds good|, go ahead|, not now].",
    "[Yes, |Great, |||][please |can you |I'd like to ][book|reserve|order|arrange] [it|that|one] "
    "for {number}[| people][| at {time}][| on {day}].",
    "[Please |Can you |I want to ]make a [booking|reservation|appointment] for {number}"
    "[| people| days] [starting|on] {day}[| at {time}].",
    "[It will be|I need it|Make that|How about|Can you try|Let's say] [{day}|{time}|{number}]"
    "[| instead| please].",
    "I [need|want|would like|have] to [leave|arrive|be there|start|get there] "
    "[by|after|at|before] {time}[| on {day}].",
    "I [am|will be] [going|leaving|coming|travelling] [to|from] [{name}|town|home] on {day}.",
    "[I don't mind|It doesn't matter|No preference|Any is fine][|, you choose|, just pick one].",
    "[I'd prefer|It should be|I want something|Do you have one that is|Are there any that are] "
    "[cheap|expensive|moderately priced|central|in the north|in the south|closer|better rated].",
    "[Can I have|Could you give me|What is|I just need|Please send me] [the|my] "
    "[reference number|confirmation number].",
    "[Is there|Do you have|Can you find] [another|a different|any other] [one|option|{kind}]?",
    "[I'm also looking for|Can you suggest|I'd like to find] [something to do|places to go].",
    "[What is the capital of|Who is the president of|What is the weather in] [Peru|Japan|Chad]?",
    "[How do I|Can you teach me to] [bake bread|solve an equation|play chess|grow tomatoes]?",
    "[Who won|When was|Who wrote about] [the World Cup|the moon landing|the French Revolution]?",
    "[Tell me a joke|Write me a poem|What is the meaning of life|Why is the sky blue]",
)

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday", "tomorrow")
