"""Texting shorthand that the labelled pairs miss. Model-written; no speaker has checked it.

Each group is a standard spelling (with _ for a space) followed by its variants.
"""

_ENGLISH = """
    a_bit abit; a_lot alot; about abt bout; actually actly actualy; address adress addr; advice advce;
    afternoon aftn aftrnoon; again agn agen; ain't aint; already alrdy alr oredi; alright aight iight alrite;
    also oso; although altho; always alwys alwayz; anniversary anniv; another anotha anoda anothr;
    answer answr; anyone any1 ne1; anything anythin anythng anytin anyth anythg anyting; anyway aniway;
    appointment appt; aren't arent; around arnd; at_least atleast; awesome awsm awsome; baby bby bbyy;
    back bck; beautiful btfl beautifull;
    because bcoz bcuz bcos becos becoz becus bcus bcz bcs coz cuz cos cz cuzz becuz bkuz becaus becouse
        becuase beacause bcause bicos;
    become becum; been bn; before b4 bfr bfore; beginning begining; believe beleive belive;
    best_friend bestfriend bestfrnd; better betta bttr; between btwn; birthday bday b'day; boy boi;
    boyfriend bf bfriend boyfrnd; breakfast bfast; brother bruv brotha bruh; brothers brothas;
    business biz buisness; busy bizy buzy; but bt; can't cant cnt; check chk chek; chocolate choc;
    come_on cmon c'mon; confirm cfm; congratulations congrats congratz grats; conversation convo; cool kewl;
    could cld cud kuld; could_have coulda; couldn't couldnt cudnt; crazy crzy;
    definitely defo deffo definately definetly; didn't didnt ddnt dint; doctor dctr;
    doesn't doesnt dosnt dosent; don't dont dnt dn't; down dwn; dude dood; enough enuf enuff;
    especially espesh; ever eva evr; every evry; everybody errbody evrybody; everyone every1 evry1 evryone;
    everything evrything evrythng everythin errthing; father fada fatha; favorite fave fav;
    favorites faves favs; first frst; follow fllw follw folow; follow_back followback follback folback;
    for_real forreal; forever 4ever 4eva foreva; forget 4get; forgot 4got; friend frnd frend freind fren;
    friends frnds frends freinds frens frenz frndz; from frm; girl gurl grl; girlfriend gf galfriend girlfrnd;
    girls gurls grls gurlz; give giv gv; give_me gimme; going goin gng; going_to gonna finna gunna guna gonn;
    good gud gd; good_morning goodmorning gmorning gudmorning gudmrng; good_night gnite gudnite gudnyt;
    government govt gvt; great gr8 grt; group grp; hadn't hadnt; happy hapy hppy; hasn't hasnt; hate h8;
    have hv hav hve; haven't havent havnt hvnt; he's hes; hello helo hallo; help hlp; here hre; here's heres;
    hospital hosp hsptl; hours hrs; house hse; how's hows; i'm im; i'm_going_to ima imma; i've ive;
    i_know ikno; important impt imprtnt; in_case incase; in_fact infact; is_it isit izit; isn't isnt;
    it'll itll; just jus juss jst juz; know kno knw knoe; late l8; later l8r ltr lata; let_me lemme;
    like lyk lyke lik; little lil; look luk; love luv lov; mate m8; maybe mayb mybe; meeting mtng;
    message msg mssg; messages msgs; minutes mins; money moni mny; month mnth mth; months mnths mths;
    more moar; morning mornin mrng mrning; mother mutha motha; much mch mucch; never neva nvr nevr;
    never_mind nvm; next nxt; nice nyce; night nite nyt nyte; not nt;
    nothing nothin nuthin nuttin nthng nothn nuffin; number nmbr nmber; obviously obv obvs obvi obvz;
    of_course ofcourse ofc; of_the ofthe; only onli; other othr otha;
    people ppl pple peeple pipo pepol pipol pipul peepz; picture pic; pictures pics pix;
    please pls plz plse pliz pliss plis pleez pleas plss plsss plzz pliiz; pregnant preg preggo pregnat;
    probably prolly probly prbly probaly; problem prblm; problems prblms; question qstn; questions qns qstns;
    really rly rlly realy reali reli rili rele; receive recieve; remember rmb rmbr; reply rply;
    right ryt rite ryte; school skool skul sch schl; see_you cya; serious srs; seriously srsly; session sesh;
    she's shes; should shld shud shuld shd shoud; should_have shoulda; shouldn't shouldnt; sister sista;
    sleep slp; some sme; somebody sumbody; someone sum1 some1 sumone;
    something smth sth sumthin sumthing smthing smthng sumn somethin smethg sumting sumtin somthing;
    sometimes sumtimes; sorry sry srry sori; stay sty; still stil stll; straight str8; stupid stoopid;
    sucks sux; sugar sugah; swear sware; text txt; texting txting; texts txts;
    thank_you thanku thankyou thnku ty; thanks thx thnx thanx thnks thks tnx tks thankz tanx thanxx thnkx;
    that dat tht; that's thats dats thts thas thatz datz; the tha teh; their thier; them dem em thm; then thn;
    there thr dere; there's theres thers; these dese deez; they dey; they'll theyll; they're theyre;
    they've theyve; thing thng thang; things thngs; think thnk tink thk; thinking thnkng thinkn; this dis ths;
    though tho; thought thght; through thru; time tym; today 2day tdy 2dy; together 2gether 2geda togeda tgt;
    tomorrow 2moro 2morrow 2mrw 2moz 2mr tmr tmrw tmw tomoro tomorow tommorow tommorrow tomo tml tomw tmoro
        2morow 2morro tomorro tomrw;
    tonight 2nite 2night tonite tonyt; true tru; truly truely; trying_to tryna; understand undrstnd undastand;
    until untill; very vry veri; video vid; videos vids; wait w8; want wnt; want_to wanna; was wuz waz wus;
    wasn't wasnt; we've weve; week wk; weekday wkday; weekend wknd wkend; weekends wkends; weeks wks;
    weird wierd; welcome welcum wlcm; weren't werent; what wat wht wut wot whut;
    what's whats wats wuts watz whts; what's_up wassup wazzup whatsup wasup; whatever watever whateva wateva;
    when wen whn; where whr wher; where's wheres; which wich whch; who's whos; will wil; with wid wif wiv;
    without witout widout wthout; won't wont; word wrd; work wrk; working wrking; worry wrry wori;
    would wld wud; would_have woulda; wouldn't wouldnt; wrong wrng; y'all yall ya'll; yeah yea yeh yh;
    years yrs; yesterday yday ystrday ytd; you u yu yuh yhu yew yhoo; you'd youd u'd; you'll youll u'll;
    you're youre u're; you've youve u've; your yur; yours urs; yourself urself yourslf
"""
_SWAHILI = """
    asante asnt ahsante; bado bdo; habari hbr; hapana apana; hivyo ivo hivo; kabisa kbs; karibu krb;
    kesho kexho; kwa_nini kwanini kwann; kweli kwl; lakini lkn lakn; mambo mamb; mimi mm; nini nn;
    rafiki rafk; samahani smhn; sana xana xna; sasa xaxa xasa saxa; sawa xawa xwa; sijui cjui; sina cna;
    sio cio; tafadhali tfdhl; vipi vp; wapi wap; wewe ww
"""
_HINDI = """
    aap ap; abhi abi; achha acha accha achchha; bahut bht bhut bohot bahot bhot; bhi b bi; hai h; hoga hga;
    kar kr; karna krna; karo kro; karte krte; koi koii; kuch kch kuchh; kya kyaa; kyun kyu kyon;
    matlab mtlb; mujhe muje mjhe; nahi nhi nahin nahee nhin; pata pta; phir fir; raha rha; rahe rhe;
    rahi rhi; sab sb; theek thik; tum tm; yaar yar yr
"""

READINGS = {
    "b": ["be"], "bc": ["because"], "c": ["see"], "cause": ["because"], "d": ["the"], "da": ["the"],
    "dun": ["don't"],
    "id": ["i'd"], "ill": ["i'll"], "its": ["it's"], "m": ["am"], "ma": ["my"], "n": ["and"], "nd": ["and"],
    "r": ["are"], "rn": ["right now"], "sum": ["some"], "ur": ["your", "you're"], "w": ["with"],
    "wit": ["with"], "y": ["why"], "ya": ["you", "your"], "yo": ["you", "your"], "yr": ["your", "year"],
    "hw": ["how", "homework"], "nw": ["now"], "fr": ["from", "for"], "lets": ["let's"], "im": ["i'm"],
    "2": ["to"], "4": ["for"],
}  # fmt: skip
"""What English tokens may stand for, where only their neighbours can tell."""

BRITISH = {"fav": "favourite", "fave": "favourite", "favs": "favourites", "faves": "favourites"}
"""The labelled English is American. The other varieties are written where spelling is British."""

EVERYWHERE = frozenset({"because", "brother", "good", "government", "love", "picture", "please", "thank you"})
"""English words whose shorthand means the same in every variety."""


def _table(listing: str) -> dict[str, str]:
    groups = (group.split() for group in listing.split(";"))
    return {variant: standard.replace("_", " ") for standard, *variants in groups for variant in variants}


SHORTHAND = {"eng": _table(_ENGLISH), "swa": _table(_SWAHILI), "hin": _table(_HINDI)}
